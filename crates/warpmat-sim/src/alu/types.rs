//! The types of operands, and an instruction's modifiers.

use crate::lanes::low_bits;

/// Untyped bits (`.b32`) count as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Pred,
    U8,
    U16,
    U32,
    U64,
    S8,
    S16,
    S32,
    S64,
    U16x2,
    S16x2,
    F16,
    F16x2,
    Bf16,
    Bf16x2,
    Tf32,
    F32,
    F64,
}

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "pred" => Self::Pred,
            "b8" | "u8" => Self::U8,
            "b16" | "u16" => Self::U16,
            "b32" | "u32" => Self::U32,
            "b64" | "u64" => Self::U64,
            "s8" => Self::S8,
            "s16" => Self::S16,
            "s32" => Self::S32,
            "s64" => Self::S64,
            "u16x2" => Self::U16x2,
            "s16x2" => Self::S16x2,
            "f16" => Self::F16,
            "f16x2" => Self::F16x2,
            "bf16" => Self::Bf16,
            "bf16x2" => Self::Bf16x2,
            "tf32" => Self::Tf32,
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ => return None,
        })
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Pred => 1,
            Self::U8 | Self::S8 => 8,
            Self::U16 | Self::S16 | Self::F16 | Self::Bf16 => 16,
            Self::U64 | Self::S64 | Self::F64 => 64,
            _ => 32,
        }
    }

    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    #[inline(always)]
    pub const fn mask(self) -> u64 {
        low_bits(self.bits())
    }

    #[inline(always)]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    #[inline(always)]
    pub const fn is_signed(self) -> bool {
        matches!(
            self,
            Self::S8 | Self::S16 | Self::S32 | Self::S64 | Self::S16x2
        )
    }

    #[inline(always)]
    pub const fn is_float(self) -> bool {
        use Type::*;
        matches!(self, F16 | F16x2 | Bf16 | Bf16x2 | Tf32 | F32 | F64)
    }

    /// The type of each half of a packed pair.
    #[inline(always)]
    pub const fn half(self) -> Option<Self> {
        match self {
            Self::U16x2 => Some(Self::U16),
            Self::S16x2 => Some(Self::S16),
            Self::F16x2 => Some(Self::F16),
            Self::Bf16x2 => Some(Self::Bf16),
            _ => None,
        }
    }

    /// The integer of twice the width.
    pub const fn wide(self) -> Option<Self> {
        match self {
            Self::U16 => Some(Self::U32),
            Self::S16 => Some(Self::S32),
            Self::U32 => Some(Self::U64),
            Self::S32 => Some(Self::S64),
            _ => None,
        }
    }

    /// A lane's value widened to 64 bits, with its sign if it has one.
    #[inline(always)]
    pub const fn extend(self, value: u64) -> u64 {
        let spare = 64 - self.bits();
        if self.is_signed() {
            ((value << spare) as i64 >> spare) as u64
        } else {
            value & self.mask()
        }
    }

    /// The number that a lane holds.
    #[inline(always)]
    pub const fn value(self, value: u64) -> i128 {
        let value = self.extend(value);
        if self.is_signed() {
            value as i64 as i128
        } else {
            value as i128
        }
    }

    /// The nearest number that an integer type holds.
    pub fn saturate(self, value: i128) -> u64 {
        let least = if self.is_signed() {
            -i128::from(self.sign_bit())
        } else {
            0
        };
        value.clamp(least, least + i128::from(self.mask())) as u64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Round {
    Nearest,
    NearestAway,
    Zero,
    Down,
    Up,
}

/// All that an operation needs besides its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mode {
    pub ty: Type,
    /// The operands' type, where it differs from the result's.
    pub from: Type,
    pub round: Round,
    pub flags: u8,
    /// Its meaning is up to the operation.
    pub detail: u8,
}

impl Mode {
    /// Denormal operands and results are zero.
    pub const FTZ: u8 = 1;
    pub const SATURATE: u8 = 2;
    pub const RELU: u8 = 4;
    /// A conversion rounds to a whole number.
    pub const INTEGRAL: u8 = 8;
    /// `min` and `max` pass a NaN on.
    pub const NAN: u8 = 16;
    pub const XOR_SIGN: u8 = 32;
    /// A conversion gives the largest number in place of infinity.
    pub const FINITE: u8 = 64;

    #[inline(always)]
    pub const fn of(ty: Type) -> Self {
        Self {
            ty,
            from: ty,
            round: Round::Nearest,
            flags: 0,
            detail: 0,
        }
    }

    #[inline(always)]
    pub const fn with_detail(self, detail: u8) -> Self {
        Self { detail, ..self }
    }

    #[inline(always)]
    pub const fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    pub fn is_plain(self) -> bool {
        self.flags == 0 && self.round == Round::Nearest
    }
}

/// The parts of an opcode after its name. Whatever understands a part takes it, so that an
/// instruction with a part left over is known to be unsupported.
pub(crate) struct Modifiers<'a>(Vec<&'a str>);

impl<'a> Modifiers<'a> {
    pub fn split(opcode: &'a str) -> (&'a str, Self) {
        let mut parts = opcode.split('.');
        (parts.next().unwrap_or_default(), Self(parts.collect()))
    }

    /// Takes the first part that `meaning` knows.
    pub fn find<T>(&mut self, meaning: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let found = |(index, part): (usize, &&'a str)| Some((index, meaning(part)?));
        let (index, value) = self.0.iter().enumerate().find_map(found)?;
        self.0.remove(index);
        Some(value)
    }

    pub fn one_of(&mut self, names: &[&str]) -> Option<&'a str> {
        self.find(|part| names.contains(&part).then_some(part))
    }

    /// Takes one of some names, and gives its place among them.
    pub fn index_of(&mut self, names: &[&str]) -> Option<u8> {
        self.find(|part| {
            names
                .iter()
                .position(|name| *name == part)
                .map(|index| index as u8)
        })
    }

    pub fn take(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    pub fn ty(&mut self) -> Option<Type> {
        self.find(Type::named)
    }

    /// Takes a type, and the rounding and flags that go with it.
    pub fn mode(&mut self) -> Option<Mode> {
        let mut mode = Mode::of(self.ty()?);
        let roundings = ["rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"];
        if let Some(index) = self.index_of(&roundings) {
            mode.round = [Round::Nearest, Round::Zero, Round::Down, Round::Up][index as usize % 4];
            mode.flags |= if index >= 4 { Mode::INTEGRAL } else { 0 };
        } else if self.take("rna") {
            mode.round = Round::NearestAway;
        }
        for (name, flag) in [
            ("ftz", Mode::FTZ),
            ("sat", Mode::SATURATE),
            ("relu", Mode::RELU),
            ("NaN", Mode::NAN),
            ("xorsign", Mode::XOR_SIGN),
            ("satfinite", Mode::FINITE),
        ] {
            mode.flags |= if self.take(name) { flag } else { 0 };
        }
        Some(mode)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
