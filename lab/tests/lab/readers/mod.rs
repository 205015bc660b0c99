//! The readers of each format, on small files of our own and on the corpus.

mod batch;
mod corpus;
mod layer_table;
mod log;
mod model;
mod onnx;

use convlab_lab::Workload;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::rig::{assert_saved_forms_agree, read, refusal, seeded};

fn problems(workload: &Workload) -> Vec<String> {
    workload.layers.iter().map(|layer| layer.shape.to_string()).collect()
}

fn reasons(workload: &Workload) -> Vec<&str> {
    workload.skipped.iter().map(|skipped| &*skipped.reason).collect()
}

/// A file with a few bytes changed, and perhaps cut short.
fn damaged(clean: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let changes = prop::collection::vec(any::<(Index, Index)>(), 1..4);
    (changes, any::<Option<Index>>()).prop_map(move |(changes, end)| {
        let mut bytes = clean.clone();
        // The file's own bytes reach deeper into its reader than random ones.
        changes.iter().for_each(|(to, from)| *to.get_mut(&mut bytes) = *from.get(&clean));
        bytes.truncate(end.map_or(bytes.len(), |end| end.index(bytes.len())));
        bytes
    })
}

/// A file is refused by name, or gives layers that can be written and read again.
fn assert_read_or_refused(bytes: &[u8]) {
    match Workload::read("file", bytes) {
        Err(error) => assert!(error.to_string().starts_with("file: "), "{error}"),
        Ok(workload) if workload.layers.is_empty() => assert!(!workload.skipped.is_empty()),
        Ok(workload) => assert_eq!(problems(&read(workload.descriptors())), problems(&workload)),
    }
}
