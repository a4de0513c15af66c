//! The frame that every picture shares: a title, the plot, a colour scale and a legend.

use super::canvas::{Canvas, Colour, INK, LETTER_WIDTH, LINE_HEIGHT, Spot};
use crate::Number;

const MARGIN: usize = 20;
const PLOT_CORNER: (usize, usize) = (MARGIN, MARGIN + LINE_HEIGHT + 10);
const BAR_WIDTH: usize = 18;
const SWATCH: usize = 14;

/// Colours for the values from `low` to `high`.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    low: f64,
    high: f64,
    gradient: colorous::Gradient,
}

impl Scale {
    /// A scale over the finite values, if there are any. With both signs, zero is its pale middle.
    pub fn spanning(values: impl Iterator<Item = f64>) -> Option<Self> {
        let finite = values
            .filter(|value| value.is_finite())
            .map(|value| (value, value));
        let (low, high) = finite.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        Some(if low < 0.0 && high > 0.0 {
            let reach = high.max(-low);
            Self {
                low: -reach,
                high: reach,
                gradient: colorous::RED_BLUE,
            }
        } else {
            Self {
                low,
                high,
                gradient: colorous::VIRIDIS,
            }
        })
    }

    /// Halved, so that it cannot overflow.
    fn half_span(self) -> f64 {
        self.high / 2.0 - self.low / 2.0
    }

    fn share(self, value: f64) -> f64 {
        if self.half_span() > 0.0 {
            (value / 2.0 - self.low / 2.0) / self.half_span()
        } else {
            0.5
        }
    }

    fn at_share(self, share: f64) -> Colour {
        // That gradient starts with red, which readers expect of positive values.
        let has_both_signs = self.low < 0.0 && self.high > 0.0;
        self.gradient
            .eval_continuous(if has_both_signs { 1.0 - share } else { share })
            .as_array()
    }

    pub fn colour(self, value: f64) -> Colour {
        self.at_share(self.share(value))
    }

    /// Round values along the scale.
    fn ticks(self) -> Vec<f64> {
        let step = round_below(self.half_span() / 2.0);
        let first = (self.low / step).ceil();
        let ticks = (0..12).map(|n| rounded((first + f64::from(n)) * step, 13) + 0.0);
        let mut ticks: Vec<f64> = ticks
            .filter(|tick| (self.low..=self.high).contains(tick))
            .collect();
        ticks.dedup();
        if ticks.is_empty() {
            vec![self.low]
        } else {
            ticks
        }
    }
}

/// The largest of 1, 2, 5, 10, 20 and so on, at any power of ten, that is at most `value`.
pub(super) fn round_below(value: f64) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    rounded(
        [5.0, 2.0]
            .into_iter()
            .map(|m| m * power)
            .find(|&round| round <= value)
            .unwrap_or(power),
        2,
    )
}

pub(super) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

fn tick_label(value: f64) -> String {
    if value == 0.0 || (1e-4..1e7).contains(&value.abs()) {
        value.to_text()
    } else {
        format!("{value:e}")
    }
}

/// What a legend's entry shows before its text.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Swatch(Colour),
    Marker(Colour),
    /// A ruler of this many pixels.
    Ruler(usize),
}

pub(super) struct Figure {
    pub title: String,
    /// The plot's width and height in pixels.
    pub size: (usize, usize),
    pub scale: Option<Scale>,
    pub legend: Vec<(Key, String)>,
}

impl Figure {
    /// Where a position in the plot is on the canvas.
    pub fn spot((x, y): Spot) -> Spot {
        (x + PLOT_CORNER.0 as f64, y + PLOT_CORNER.1 as f64)
    }

    pub fn draw(&self, colour: impl Fn(usize, usize) -> Colour) -> Canvas {
        let text_width = |text: &str| text.chars().count() * LETTER_WIDTH;
        let key_width = |key: Key| {
            if let Key::Ruler(length) = key {
                length
            } else {
                SWATCH
            }
        };
        let entry_width =
            |(key, text): &(Key, String)| key_width(*key) + 8 + text_width(text) + MARGIN;
        let ticks = self.scale.map(Scale::ticks).unwrap_or_default();
        let labels = ticks
            .iter()
            .map(|&tick| text_width(&tick_label(tick)))
            .max();
        let plot_height = if self.scale.is_some() {
            self.size.1.max(200)
        } else {
            self.size.1
        };
        let content = (self.size.0 + labels.map_or(0, |labels| MARGIN + BAR_WIDTH + 10 + labels))
            .max(text_width(&self.title))
            .max(
                self.legend
                    .iter()
                    .map(entry_width)
                    .sum::<usize>()
                    .saturating_sub(MARGIN),
            );
        let legend_top = PLOT_CORNER.1 + plot_height + 14;
        let legend_height = if self.legend.is_empty() {
            6
        } else {
            LINE_HEIGHT + 14
        };

        let mut canvas = Canvas::new(content + 2 * MARGIN, legend_top + legend_height);
        canvas.text((MARGIN, MARGIN - 4), &self.title);
        canvas.framed(PLOT_CORNER, self.size, colour);
        if let Some(scale) = self.scale {
            let (left, top) = (2 * MARGIN + self.size.0, PLOT_CORNER.1);
            let last = (plot_height - 1) as f64;
            canvas.framed((left, top), (BAR_WIDTH, plot_height), |_, y| {
                scale.at_share(1.0 - y as f64 / last)
            });
            for tick in ticks {
                let y = top + ((1.0 - scale.share(tick)) * last).round() as usize;
                canvas.paint((left + BAR_WIDTH, y), (6, 1), |_, _| INK);
                canvas.text(
                    (left + BAR_WIDTH + 10, y - LINE_HEIGHT / 2),
                    &tick_label(tick),
                );
            }
        }
        let mut left = MARGIN;
        for entry @ (key, text) in &self.legend {
            match *key {
                Key::Swatch(colour) => {
                    canvas.framed((left, legend_top + 2), (SWATCH, SWATCH), |_, _| colour)
                }
                Key::Marker(colour) => {
                    canvas.marker((left as f64 + 7.0, legend_top as f64 + 9.0), 6.0, colour)
                }
                Key::Ruler(length) => {
                    canvas.paint((left, legend_top + 8), (length, 2), |_, _| INK);
                    for end in [left, left + length - 1] {
                        canvas.paint((end, legend_top + 4), (1, 10), |_, _| INK);
                    }
                }
            }
            canvas.text((left + key_width(*key) + 8, legend_top), text);
            left += entry_width(entry);
        }
        canvas
    }
}
