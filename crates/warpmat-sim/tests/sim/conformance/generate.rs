//! Kernels and operands for the forms in `forms.txt`.

use std::fmt::Write;

pub const BLOCKS: u32 = 6;
pub const THREADS: u32 = 256;
/// Every pair of 32 edge values, and then random ones.
pub const CASES: usize = (BLOCKS * THREADS) as usize;

const TYPES: [&str; 16] = [
    "pred", "count", "u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64", "f16", "bf16", "f16x2",
    "bf16x2", "f32", "f64",
];

#[derive(Clone)]
pub struct Form {
    /// The result's, then the operands'.
    pub types: Vec<String>,
    pub code: String,
    pub tolerance: Vec<f64>,
}

/// The forms under each heading.
pub fn families() -> Vec<(String, Vec<Form>)> {
    let paragraphs = include_str!("forms.txt").split("\n\n").skip(1);
    let family = |paragraph: &str| {
        let (heading, lines) = paragraph.split_once('\n').unwrap();
        (
            heading[2..].to_lowercase().replace(' ', "_"),
            lines.lines().flat_map(expand).collect(),
        )
    };
    paragraphs.map(family).collect()
}

fn expand(line: &str) -> Vec<Form> {
    let (variables, rest) = line.split_once("| ").unwrap();
    let mut lines = vec![rest.to_owned()];
    for (name, values) in variables
        .split_whitespace()
        .filter_map(|variable| variable.split_once('='))
    {
        let choose = |line: &String, value: &str| {
            line.replace(&format!("${name}"), value.trim_start_matches('_'))
        };
        lines = lines
            .iter()
            .flat_map(|line| values.split(',').map(move |value| choose(line, value)))
            .collect();
    }
    let form = |line: &String| {
        let mut fields = line.split(" | ");
        Form {
            types: fields
                .next()
                .unwrap()
                .split(' ')
                .map(String::from)
                .collect(),
            code: fields.next().unwrap().into(),
            tolerance: fields
                .flat_map(|field| field.split(' '))
                .map(|number| number.parse().unwrap())
                .collect(),
        }
    };
    lines.iter().map(form).collect()
}

fn bits(ty: &str) -> u32 {
    match ty {
        "u8" | "s8" | "u16" | "s16" | "f16" | "bf16" => 16,
        "u64" | "s64" | "f64" => 64,
        _ => 32,
    }
}

/// The bits of a float's fraction and exponent.
pub fn format(ty: &str) -> Option<(u32, u32)> {
    [
        ("f16", (10, 5)),
        ("bf16", (7, 8)),
        ("f32", (23, 8)),
        ("f64", (52, 11)),
    ]
    .into_iter()
    .find(|(name, _)| *name == ty)
    .map(|(_, format)| format)
}

fn random(seed: u64) -> u64 {
    let mixed = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 31).wrapping_mul(0xd6e8_feb8_6659_fd93);
    mixed ^ mixed >> 32
}

fn float_edge((fraction, exponent): (u32, u32), index: usize) -> u64 {
    let (unit, bias) = (1u64 << fraction, (1u64 << (exponent - 1)) - 1);
    let infinity = (2 * bias + 1) * unit;
    let power = |n: u64| ((bias + n) * unit).min(infinity - unit);
    let magnitudes = [
        0,
        1,
        unit - 1,
        unit,
        power(0) - unit,
        power(0) - 1,
        power(0),
        power(0) + 1,
        power(0) + unit / 2,
        power(1) + unit / 4,
        power(31),
        power(63),
        infinity - 1,
        infinity,
        infinity + unit / 2 + 5,
        infinity + 3,
    ];
    magnitudes[index / 2] | (index as u64 % 2) << (fraction + exponent)
}

fn integer_edge(bits: u32, index: usize) -> u64 {
    let top = 1u64 << (bits - 1);
    let values = [
        0,
        1,
        2,
        7,
        0x7f,
        0x80,
        0xff,
        0x7fff,
        0x8000,
        0xffff,
        0x80_0001,
        0x100_0001,
        0x7fff_ffff,
        top / 3,
        top - 2,
        top - 1,
    ];
    if index.is_multiple_of(2) {
        values[index / 2]
    } else {
        !values[index / 2]
    }
}

/// The operand at a position in a case.
pub fn operand(ty: &str, position: usize, case: usize) -> u64 {
    let noise = random((case * 4 + position) as u64);
    let edge =
        (case < 1024).then(|| [case, case / 32, noise as usize, noise as usize][position] % 32);
    if let Some(half) = ty.strip_suffix("x2") {
        return operand(half, position, case) & 0xffff
            | operand(half, position, (case * 7 + 99) % CASES) << 16;
    }
    match (ty, format(ty), edge) {
        ("count", _, Some(edge)) if edge < 12 => {
            [0, 1, 15, 16, 31, 32, 33, 63, 64, 255, 257, u64::MAX][edge]
        }
        ("count", ..) => noise % 40,
        (_, Some(format), Some(edge)) => float_edge(format, edge),
        (_, Some((fraction, exponent)), None) if !case.is_multiple_of(4) => {
            // Near 1, so that sums and conversions have something to round.
            let power = (1 << (exponent - 1)) - 7 + (noise >> 56) % 16;
            noise & (((1 << fraction) - 1) | 1 << (fraction + exponent)) | power << fraction
        }
        (_, None, Some(edge)) => integer_edge(bits(ty), edge),
        (_, None, None) => noise >> (case % 4 * position * 5),
        _ => noise,
    }
}

/// All operands of all types, which every kernel takes its own from.
pub fn operands() -> Vec<u8> {
    let columns = TYPES
        .into_iter()
        .flat_map(|ty| (0..4).map(move |position| (ty, position)));
    columns
        .flat_map(|(ty, position)| {
            (0..CASES).flat_map(move |case| operand(ty, position, case).to_le_bytes())
        })
        .collect()
}

impl Form {
    /// Identifies it in the card's answers.
    pub fn name(&self) -> String {
        self.code.replace(' ', "")
    }

    fn kernel(&self, number: usize) -> String {
        let names = &["%d", "%a", "%b", "%c", "%e"][..self.types.len()];
        let mut setup = String::new();
        for (index, (name, ty)) in names.iter().zip(&self.types).enumerate() {
            let register = if ty == "pred" {
                "pred".into()
            } else {
                format!("b{}", bits(ty))
            };
            write!(setup, ".reg .{register} {name}; ").unwrap();
            let Some(position) = index.checked_sub(1) else {
                continue;
            };
            let offset =
                (TYPES.iter().position(|known| known == ty).unwrap() * 4 + position) * CASES * 8;
            match &**ty {
                "pred" => writeln!(setup, "ld.global.b32 %x, [%in+{offset}]; and.b32 %x, %x, 1; setp.ne.b32 {name}, %x, 0;"),
                _ => writeln!(setup, "ld.global.{register} {name}, [%in+{offset}];"),
            }
            .unwrap();
        }
        let code = if self.code.contains(' ') {
            self.code.clone()
        } else {
            format!("{} {}", self.code, names.join(", "))
        };
        let widen = match (&*self.types[0], bits(&self.types[0])) {
            ("pred", _) => "selp.u64 %w, 1, 0, %d".into(),
            (_, bits) => format!("cvt.u64.u{bits} %w, %d"),
        };
        format!(
            ".visible .entry form{number}(.param .u64 operands, .param .u64 results) {{
            .shared .align 8 .b8 slots[{}]; .local .align 8 .b8 slot[8];
            .reg .pred %p, %q; .reg .b16 %h, %k; .reg .b32 %x, %y; .reg .b64 %w, %in, %global, %shared, %local;
            mov.u32 %x, %tid.x; mov.u32 %y, %ctaid.x; mov.u64 %local, slot;
            mov.u64 %shared, slots; mad.wide.u32 %shared, %x, 8, %shared; mad.lo.u32 %x, %y, {THREADS}, %x;
            ld.param.u64 %in, [operands]; mad.wide.u32 %in, %x, 8, %in;
            ld.param.u64 %global, [results]; mad.wide.u32 %global, %x, 8, %global;
            {setup}
            {code};
            {widen}; st.global.u64 [%global], %w;
            ret;\n}}\n",
            THREADS * 8
        )
    }
}

/// A module in which kernel `formN` runs the N-th form.
pub fn module(forms: &[Form]) -> String {
    let kernels = forms
        .iter()
        .enumerate()
        .map(|(number, form)| form.kernel(number));
    ".version 8.1\n.target sm_90\n.address_size 64\n".to_owned() + &kernels.collect::<String>()
}
