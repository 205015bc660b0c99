//! The user's files, as a browser gives and takes them.

use std::{future, io};

use convlab::Error;
use convlab::tune::Store;
use convlab_lab::text;
use convlab_ui::eframe::egui::DroppedFileHandle;
use convlab_ui::{Files, NamedFile, Storage, Task};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::js_sys::{Array, Function, Uint8Array};
use web_sys::{Blob, File, HtmlAnchorElement, Url};

const WINNERS: &str = "convlab.tuned";
/// A file is copied whole into the module's memory, and running out of that ends the app.
const MOST_FILE_BYTES: u64 = 1 << 30;

pub struct BrowserFiles {
    /// `takeLink` in web/js/page.js.
    pub take_link: Function,
}

impl Files for BrowserFiles {
    fn read_dropped(&self, file: DroppedFileHandle) -> Task<Result<Vec<u8>, String>> {
        Box::pin(async move { read(file.web_file().ok_or("it is not a file")?).await })
    }

    fn pick(&self) -> Task<Option<NamedFile>> {
        Box::pin(async {
            let file = rfd::AsyncFileDialog::new().pick_file().await?;
            Some((file.file_name(), read(file.inner()).await))
        })
    }

    fn take_link(&self) -> Option<String> {
        self.take_link.call0(&JsValue::NULL).ok()?.as_string()
    }

    /// Starts a download at once, where rfd would first ask for one more click.
    fn save(&self, name: String, bytes: Vec<u8>) -> Task<io::Result<()>> {
        let result = download(&name, &bytes);
        Box::pin(future::ready(result.map_err(|error| io::Error::other(format!("{error:?}")))))
    }

    /// Reads and writes in one go, so that two tabs lose nothing.
    fn winners(&self, change: &mut dyn FnMut(&mut Store)) -> Result<Option<String>, String> {
        let mut storage = LocalStorage::open()?;
        let (old, warning) = match storage.get(WINNERS).map(|text| Store::from_json(&text)) {
            None => (Store::default(), None),
            Some(Ok(store)) => (store, None),
            Some(Err(newer @ Error::Unsupported(_))) => return Err(newer.to_string()),
            Some(Err(damage)) => {
                let aside = storage.set_aside(WINNERS)?;
                (Store::default(), Some(format!("{WINNERS}: {damage}, so it is kept as {aside}")))
            }
        };
        let mut store = old.clone();
        change(&mut store);
        if store != old {
            storage.set(WINNERS, &store.to_json())?;
        }
        Ok(warning)
    }

    fn storage(&self, work: &mut dyn FnMut(&mut dyn Storage)) -> Result<Option<String>, String> {
        work(&mut LocalStorage::open()?);
        Ok(None)
    }
}

struct LocalStorage(web_sys::Storage);

impl LocalStorage {
    fn open() -> Result<Self, String> {
        let storage = web_sys::window().and_then(|window| window.local_storage().ok()?);
        Ok(Self(storage.ok_or("this browser gives the page no storage")?))
    }
}

impl Storage for LocalStorage {
    fn get(&self, key: &str) -> Option<String> {
        self.0.get_item(key).ok()?
    }

    fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        self.0.set_item(key, text).map_err(|_| "the page's storage is full".to_owned())
    }

    fn remove(&mut self, key: &str) {
        self.0.remove_item(key).ok();
    }
}

async fn read(file: &File) -> Result<Vec<u8>, String> {
    if file.size() > MOST_FILE_BYTES as f64 {
        let limit = text::bytes(MOST_FILE_BYTES);
        return Err(format!("it is larger than a page's limit of {limit}. Use the native program"));
    }
    let buffer = JsFuture::from(file.array_buffer()).await;
    Ok(Uint8Array::new(&buffer.map_err(|_| "the browser cannot read it")?).to_vec())
}

fn download(name: &str, bytes: &[u8]) -> Result<(), JsValue> {
    let document = web_sys::window().and_then(|window| window.document()).ok_or("no document")?;
    let blob = Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(bytes)))?;
    let link: HtmlAnchorElement = document.create_element("a")?.unchecked_into();
    link.set_href(&Url::create_object_url_with_blob(&blob)?);
    link.set_download(name);
    link.click();
    Url::revoke_object_url(&link.href())
}
