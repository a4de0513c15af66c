//! Pixels, and the few things that are drawn with them.

use std::convert::Infallible;

use embedded_graphics::mono_font::{MonoTextStyle, iso_8859_1::FONT_9X18_BOLD};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Baseline, Text};
use image::RgbImage;

pub(super) type Colour = [u8; 3];
/// A position in pixels, from the top left.
pub(super) type Spot = (f64, f64);

pub(super) const PAPER: Colour = [255, 255, 255];
pub(super) const INK: Colour = [40, 44, 52];
pub(super) const LETTER_WIDTH: usize = 9;
pub(super) const LINE_HEIGHT: usize = 18;

pub(super) fn mix(from: Colour, to: Colour, share: f64) -> Colour {
    std::array::from_fn(|c| {
        (f64::from(from[c]) * (1.0 - share) + f64::from(to[c]) * share).round() as u8
    })
}

pub(super) struct Canvas(pub RgbImage);

impl Canvas {
    pub fn new(width: usize, height: usize) -> Self {
        Self(RgbImage::from_pixel(
            width as u32,
            height as u32,
            PAPER.into(),
        ))
    }

    fn blend(&mut self, x: usize, y: usize, colour: Colour, share: f64) {
        if let Some(pixel) = self.0.get_pixel_mut_checked(x as u32, y as u32) {
            pixel.0 = if share >= 1.0 {
                colour
            } else {
                mix(pixel.0, colour, share)
            };
        }
    }

    /// Colours each pixel of a rectangle by its place within it.
    pub fn paint(
        &mut self,
        (left, top): (usize, usize),
        size: (usize, usize),
        colour: impl Fn(usize, usize) -> Colour,
    ) {
        for y in 0..size.1 {
            for x in 0..size.0 {
                self.blend(left + x, top + y, colour(x, y), 1.0);
            }
        }
    }

    /// Like [`Self::paint`], with a thin line around it.
    pub fn framed(
        &mut self,
        (left, top): (usize, usize),
        size: (usize, usize),
        colour: impl Fn(usize, usize) -> Colour,
    ) {
        self.paint((left - 1, top - 1), (size.0 + 2, size.1 + 2), |_, _| {
            [120, 124, 132]
        });
        self.paint((left, top), size, colour);
    }

    /// A smooth line with round ends; a disc if it has no length.
    pub fn stroke(&mut self, from: Spot, to: Spot, radius: f64, colour: Colour) {
        let span = |a: f64, b: f64| {
            (a.min(b) - radius - 1.0) as usize..=(a.max(b) + radius + 1.0) as usize
        };
        let (dx, dy) = (to.0 - from.0, to.1 - from.1);
        for y in span(from.1, to.1) {
            for x in span(from.0, to.0) {
                let (px, py) = (x as f64 + 0.5 - from.0, y as f64 + 0.5 - from.1);
                let along = ((px * dx + py * dy) / (dx * dx + dy * dy).max(1e-9)).clamp(0.0, 1.0);
                let cover = radius + 0.5 - (px - along * dx).hypot(py - along * dy);
                if cover > 0.0 {
                    self.blend(x, y, colour, cover);
                }
            }
        }
    }

    /// A disc with a rim, which shows on any background.
    pub fn marker(&mut self, at: Spot, radius: f64, colour: Colour) {
        self.stroke(at, at, radius + 2.0, PAPER);
        self.stroke(at, at, radius, colour);
    }

    pub fn text(&mut self, (left, top): (usize, usize), text: &str) {
        let style = MonoTextStyle::new(&FONT_9X18_BOLD, Rgb888::new(INK[0], INK[1], INK[2]));
        let Ok(_) = Text::with_baseline(
            text,
            Point::new(left as i32, top as i32),
            style,
            Baseline::Top,
        )
        .draw(self);
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        Size::new(self.0.width(), self.0.height())
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(at, colour) in pixels {
            self.blend(
                at.x as usize,
                at.y as usize,
                [colour.r(), colour.g(), colour.b()],
                1.0,
            );
        }
        Ok(())
    }
}
