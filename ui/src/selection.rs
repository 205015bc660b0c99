//! The one selected layer, which every list and chart finds among its own.
//!
//! Names need not be unique, and a run lacks the layers that were off or skipped. So layers of one
//! name are told apart by their sizes, and then by their order, with those that are off last.

use convlab_lab::convlab::Shape;

use crate::setup::Draft;

/// A layer in a list.
pub trait Listed {
    fn name(&self) -> &str;
    /// As oneDNN's log spells it.
    fn problem(&self) -> String;
    fn is_off(&self) -> bool;

    /// Without the batch, which a run may have replaced.
    fn sizes(&self) -> String {
        self.problem().split_once('_').unwrap_or_default().1.to_owned()
    }
}

impl Listed for Draft {
    fn name(&self) -> &str {
        &self.name
    }

    fn problem(&self) -> String {
        Shape::new(self.geometry).map_or_default(|shape| shape.to_string())
    }

    fn is_off(&self) -> bool {
        !self.enabled
    }
}

#[derive(Default)]
pub struct Selection {
    layer: Option<Selected>,
    /// Whether the list in view has yet to scroll to it.
    pub reveal: bool,
}

struct Selected {
    name: String,
    sizes: String,
    /// Its place among its [`twins`].
    nth: usize,
}

impl Selection {
    pub fn select(&mut self, layers: &[impl Listed], index: usize) {
        self.layer = layers.get(index).map(|layer| {
            let (name, sizes) = (layer.name().to_owned(), layer.sizes());
            let nth = twins(layers, &name, &sizes).iter().take_while(|&&it| it != index).count();
            Selected { name, sizes, nth }
        });
        self.reveal = true;
    }

    pub fn position(&self, layers: &[impl Listed]) -> Option<usize> {
        let Selected { name, sizes, nth } = self.layer.as_ref()?;
        twins(layers, name, sizes).get(*nth).copied()
    }
}

/// The layers of this name and these sizes, or of this name alone if the sizes were edited.
fn twins(layers: &[impl Listed], name: &str, sizes: &str) -> Vec<usize> {
    let named = (0..layers.len()).filter(|&index| layers[index].name() == name);
    let (alike, unlike): (Vec<_>, _) = named.partition(|&index| layers[index].sizes() == sizes);
    let mut twins = if alike.is_empty() { unlike } else { alike };
    twins.sort_by_key(|&index| layers[index].is_off());
    twins
}
