//! What goes out of the app: reports, pictures and links.

use std::io::Cursor;
use std::sync::Arc;

use convlab_lab::{Report, export};
use eframe::egui::{ColorImage, Context, Rect};

use crate::link;
use crate::workbench::{Arrival, Notice, Workbench};

impl Workbench {
    fn shown_reports(&self) -> Vec<Report> {
        self.history.shown().into_iter().map(|run| run.report.clone()).collect()
    }

    pub fn save_json(&mut self) {
        let json = match &self.shown_reports()[..] {
            [] => return,
            [report] => export::json(report),
            reports => export::comparison_json(reports, self.history.shown_gap()),
        };
        self.save("json", json.into());
    }

    pub fn save_csv(&mut self) {
        self.save("csv", export::csv(&self.shown_reports()).into());
    }

    /// Saves a part of the window as the next frame paints it.
    pub fn save_picture(&mut self, ctx: &Context, area: Rect) {
        let (sender, receiver) = futures_channel::oneshot::channel();
        ctx.request_screenshot(|window| drop(sender.send(window)));
        let area = area * ctx.pixels_per_point();
        let crop = move |window: Arc<ColorImage>| {
            let [width, height] = window.resolution().map(|pixels| pixels as f32);
            let visible = area.intersect(Rect::from_x_y_ranges(0.0..=width, 0.0..=height));
            visible.is_positive().then(|| window.region(&visible, None))
        };
        self.tasks.spawn(async move { Arrival::Picture(receiver.await.ok().and_then(crop)) });
    }

    pub fn save_png(&mut self, picture: &ColorImage) -> Result<(), String> {
        png(picture).map(|bytes| self.save("png", bytes))
    }

    fn save(&mut self, extension: &str, bytes: Vec<u8>) {
        let name = self.history.shown().first().map_or("convlab", |run| &run.name);
        let name = name.trim_suffix(".json");
        let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let stem = words.chain(["convlab"]).take(8).collect::<Vec<_>>().join("-").to_lowercase();
        let saved = self.files.save(format!("{stem}.{extension}"), bytes);
        self.tasks.spawn(async { Arrival::Saved(saved.await) });
    }

    pub fn copy_link(&mut self, ctx: &Context) {
        if let Some(page) = &self.page {
            ctx.copy_text(link::write(page, &self.setup));
            self.notice = Some(Notice::Info("Copied a link to this setup.".to_owned()));
        }
    }
}

fn png(picture: &ColorImage) -> Result<Vec<u8>, String> {
    use image::ImageEncoder;
    let mut bytes = Vec::new();
    let [width, height] = picture.resolution().map(|size| size as u32);
    image::codecs::png::PngEncoder::new(Cursor::new(&mut bytes))
        .write_image(picture.as_raw(), width, height, image::ExtendedColorType::Rgba8)
        .map_err(|cause| format!("Cannot make the picture: {cause}"))?;
    Ok(bytes)
}
