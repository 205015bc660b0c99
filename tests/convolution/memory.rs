//! A run touches nothing beside the caller's slices, and allocates nothing.

#![cfg(unix)]
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, System};
use std::cell::Cell;

use convlab::*;
use fastrand::Rng;

use crate::case::{Case, same};
use crate::random::{geometry, options};

/// A multiple of every page size in use.
const PAGE_BYTES: usize = 1 << 16;

/// Values that lie right against a page which faults on any access.
struct Fenced {
    mapping: *mut u8,
    bytes: usize,
    values: *mut [f32],
}

impl Fenced {
    fn new(values: &[f32], against_end: bool) -> Self {
        let inner = size_of_val(values).next_multiple_of(PAGE_BYTES);
        let bytes = inner + 2 * PAGE_BYTES;
        // SAFETY: the mapping is new and checked, and the values lie in its accessible part.
        unsafe {
            let mapping = libc::mmap(
                std::ptr::null_mut(),
                bytes,
                libc::PROT_NONE,
                libc::MAP_PRIVATE | libc::MAP_ANON,
                -1,
                0,
            );
            assert_ne!(mapping, libc::MAP_FAILED);
            let first = mapping.byte_add(PAGE_BYTES);
            assert_eq!(libc::mprotect(first, inner, libc::PROT_READ | libc::PROT_WRITE), 0);
            let start = first.byte_add(if against_end { inner - size_of_val(values) } else { 0 });
            let slice = std::slice::from_raw_parts_mut(start.cast(), values.len());
            slice.copy_from_slice(values);
            Self { mapping: mapping.cast(), bytes, values: slice }
        }
    }

    fn values(&mut self) -> &mut [f32] {
        // SAFETY: the mapping lives as long as `self`.
        unsafe { &mut *self.values }
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and nothing borrows it any more.
        unsafe { libc::munmap(self.mapping.cast(), self.bytes) };
    }
}

/// Runs any pass. `operands` are in the order that [`Pass`] names them.
fn run(
    shape: Shape,
    layout: Layout,
    config: Config,
    [first, second]: [&[f32]; 2],
    result: &mut [f32],
) {
    let scratch = &mut Scratch::default();
    match config.pass() {
        Pass::BackwardWeights => WeightGradientPlan::with_config(shape, layout, config)
            .unwrap()
            .run(first, second, result, None, scratch),
        _ => Plan::builder(shape, layout, second)
            .config(config)
            .build()
            .unwrap()
            .run(first, result, scratch),
    }
    .unwrap();
}

#[test]
fn every_pass_stays_between_guard_pages() {
    for seed in 1000..1150 {
        let rng = &mut Rng::with_seed(seed);
        let (shape, layout) =
            (Shape::new(geometry(rng)).unwrap(), *rng.choice(Layout::ALL).unwrap());
        for (&pass, &algorithm) in
            Pass::ALL.iter().flat_map(|pass| Algorithm::ALL.iter().map(move |it| (pass, it)))
        {
            let candidates =
                Config::candidates(&shape, &Options { pass, ..options(algorithm, rng) });
            let Some(config) = rng.choice(candidates.unwrap_or_default()) else { continue };
            let operands = pass.operands(&shape).map(|(_, len)| vec![1.0; len]);
            let results = [false, true].map(|against_end| {
                let [mut first, mut second] =
                    operands.each_ref().map(|values| Fenced::new(values, against_end));
                let mut result = Fenced::new(&vec![f32::NAN; pass.result_len(&shape)], against_end);
                run(shape, layout, config, [first.values(), second.values()], result.values());
                result.values().to_vec()
            });
            assert!(results[0] == results[1], "{config} on {shape}");
        }
    }
}

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it hands every request on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: std::alloc::Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: std::alloc::Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn neither_a_run_nor_new_weights_allocate() {
    let layers = [
        same([20, 40], 9, 3),
        same([64, 64], 5, 1),
        Geometry { groups: 20, stride: [2, 2], ..same([20, 20], 9, 5) },
    ];
    for (geometry, &pass) in
        layers.into_iter().flat_map(|layer| Pass::ALL.iter().map(move |pass| (layer, pass)))
    {
        let Case { shape, weights, .. } = Case::integers(geometry, &mut Rng::with_seed(19));
        let [first, second] = pass.operands(&shape).map(|(_, len)| vec![1.0; len]);
        let result = &mut vec![0.0; pass.result_len(&shape)];
        let choose = |&algorithm| {
            Config::choose(
                &shape,
                &Options {
                    pass,
                    algorithm: Some(algorithm),
                    threads: Some(1),
                    ..Options::default()
                },
            )
        };
        for config in Algorithm::ALL.iter().flat_map(choose) {
            let before;
            if pass == Pass::BackwardWeights {
                let plan = WeightGradientPlan::with_config(shape, Layout::Nchw, config).unwrap();
                let mut scratch = plan.scratch().unwrap();
                before = ALLOCATIONS.get();
                plan.run(&first, &second, result, None, &mut scratch).unwrap();
            } else {
                let mut plan =
                    Plan::builder(shape, Layout::Nchw, &weights).config(config).build().unwrap();
                let mut scratch = plan.scratch().unwrap();
                before = ALLOCATIONS.get();
                plan.set_weights(&second, None).unwrap();
                plan.run(&first, result, &mut scratch).unwrap();
            }
            assert_eq!(ALLOCATIONS.get(), before, "{config}");
        }
    }
}

#[test]
fn scratch_stays_small_whatever_the_batch() {
    let layers = [
        same([64, 64], 224, 3),
        same([512, 512], 28, 3),
        same([256, 1024], 14, 1),
        Geometry { stride: [2, 2], ..same([3, 64], 224, 7) },
    ];
    for (geometry, batch) in
        layers.into_iter().flat_map(|layer| [1, 8, 64].map(|batch| (layer, batch)))
    {
        let shape = Shape::new(Geometry { batch, ..geometry }).unwrap();
        let config =
            Config::choose(&shape, &Options { threads: Some(1), ..Options::default() }).unwrap();
        let plan = Plan::builder(shape, Layout::Nhwc, &vec![0.0; shape.weights_len()])
            .config(config)
            .build()
            .unwrap();
        assert!(plan.scratch_bytes() <= 16 << 20, "{config} on {shape}: {}", plan.scratch_bytes());
        assert_eq!(config.memory_bytes(&shape), plan.packed_bytes() + plan.scratch_bytes());
    }
}

#[test]
fn a_large_nchw_image_needs_no_scratch_of_its_own_size() {
    let geometry = Geometry { input: [900, 800], ..same([3, 4], 1, 3) };
    let case = Case { layout: Layout::Nchw, ..Case::normal(geometry, &mut Rng::with_seed(25)) };
    let options = Options { threads: Some(1), ..Options::default() };
    let config = Config::choose(&case.shape, &options).unwrap();
    assert!(case.plan(config).scratch_bytes() < 8 << 20);
    let reference = case.reference();
    let error =
        measure::sampled_error(&case.shape, case.layout, &case.run(config), |at| reference.at(at));
    assert!(error.unwrap() <= ERROR_LIMIT);
}
