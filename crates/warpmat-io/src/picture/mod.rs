//! Pictures for a report: matrices as heat maps or patterns, and routes and fields on their maps.

mod canvas;
mod figure;
mod map;
mod matrix;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
pub(crate) use matrix::Bins;

use crate::{Error, Result};

/// A finished drawing, to be written by [`Output::picture`](crate::Output::picture).
#[derive(Clone, Debug)]
pub struct Picture(image::RgbImage);

impl Picture {
    pub(crate) fn to_png(&self) -> Result<Vec<u8>> {
        let mut png = Vec::new();
        let encoder =
            PngEncoder::new_with_quality(&mut png, CompressionType::Default, FilterType::Up);
        self.0
            .write_with_encoder(encoder)
            .map_err(|error| Error::invalid(error.to_string()))?;
        Ok(png)
    }
}
