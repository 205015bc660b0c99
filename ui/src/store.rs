//! Values in a [`Storage`], as JSON with a format number.

use convlab_lab::FORMAT;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::host::Storage;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    value: T,
}

/// All pages of one site share a browser's storage.
fn key(name: &str) -> String {
    format!("convlab.{name}")
}

/// A value that cannot be read, perhaps from a newer version, is set aside.
pub fn load<T: DeserializeOwned>(
    storage: &mut dyn Storage,
    name: &str,
    faults: &mut Vec<String>,
) -> Option<T> {
    let cause = match read_versioned::<Stored<T>>(&storage.get(&key(name))?) {
        Ok(stored) => return Some(stored.value),
        Err(cause) => cause,
    };
    let fate = match storage.set_aside(&key(name)) {
        Ok(aside) => format!("It is kept as {aside}"),
        Err(cause) => format!("No other is saved until it can be set aside: {cause}"),
    };
    faults.push(format!("the saved {name} cannot be read: {cause}. {fate}"));
    None
}

/// Saves what `change` makes of the stored value, but never over one that [`load`] had to leave.
pub fn update<T: Serialize + DeserializeOwned>(
    storage: &mut dyn Storage,
    name: &str,
    faults: &mut Vec<String>,
    change: impl FnOnce(Option<T>) -> T,
) {
    let old = load(storage, name, faults);
    if old.is_some() || storage.get(&key(name)).is_none() {
        let saved = storage.set(&key(name), &json(&Stored { format: FORMAT, value: change(old) }));
        faults.extend(saved.err().map(|cause| format!("the {name} was not saved: {cause}")));
    }
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the app's types have only string keys")
}

/// Reads an object that has a `format`, checking that first, so that a newer one is refused by name.
pub fn read_versioned<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let damaged = |error| format!("it is damaged or cut short ({error})");
    match serde_json::from_str(text).map_err(damaged)? {
        Version { format: FORMAT } => serde_json::from_str(text).map_err(damaged),
        Version { format } => {
            Err(format!("it has format {format}, and this app reads format {FORMAT}"))
        }
    }
}
