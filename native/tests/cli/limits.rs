//! The limits that the system sets on memory and threads.

use crate::program::{DENSE, Ended, Folder};

fn run(folder: &Folder, script: &str, arguments: &str) -> Ended {
    Ended::run(&mut folder.command_after(script, arguments))
}

#[test]
fn a_layer_beyond_the_address_limit_is_refused_before_it_is_allocated() {
    let ended = run(&Folder::new(), "ulimit -v 900000", "bench mb2ic64oc64ih1024kh1 --threads 1");
    ended.ended_with(2, "too large for memory: it needs 1.00 GiB");
}

#[test]
fn a_file_beyond_the_address_limit_is_refused() {
    let script = "printf '\\010' >model; truncate -s 1G model; exec <model; ulimit -v 300000";
    run(&Folder::new(), script, "layers -").ended_with(2, "out of memory");
    let folder = Folder::new();
    folder.write(
        "json",
        format!("{{\"format\": 1, \"notes\": [{}\"\"]}}", "\"\",".repeat(5_000_000)),
    );
    run(&folder, "ulimit -v 200000", "layers json").ended_with(2, "memory allocation of");
}

#[test]
fn a_files_memory_stays_near_its_size() {
    let folder = Folder::new();
    folder.write("table", "1,".repeat(8_000_000));
    folder.write("json", format!("{{\"format\": 1, \"x\": [{}0]}}", "[0],".repeat(4_000_000)));
    for (file, cause) in [("table", "1000 cells"), ("json", "missing field `layers`")] {
        run(&folder, "ulimit -v 300000", &format!("layers {file}")).ended_with(2, cause);
    }
}

#[test]
fn threads_that_cannot_start_are_refused() {
    // The first stack is too large for the pool's thread, and the second for the engine's.
    for stack_bytes in [4_000_000_000_u64, 1_200_000_000] {
        let script = format!("ulimit -v 2000000; export RUST_MIN_STACK={stack_bytes}");
        run(&Folder::new(), &script, &format!("bench {DENSE} --threads 1"))
            .ended_with(2, "cannot start the threads");
    }
}

#[test]
fn a_report_has_no_more_threads_than_a_plan_can_use() {
    let arguments = format!("bench {DENSE} --time 0 --format json");
    let report = run(&Folder::new(), "export RAYON_NUM_THREADS=300", &arguments).succeeded().json();
    assert_eq!(report["machine"]["threads"], convlab::MAX_THREADS);
}

#[test]
fn openblas_is_not_loaded_without_room_for_its_buffers() {
    let arguments = format!("bench {DENSE} --gemm openblas --threads 1");
    run(&Folder::new(), "ulimit -v 200000 && ulimit -t 20", &arguments)
        .ended_with(2, "openblas is too large for memory");
}
