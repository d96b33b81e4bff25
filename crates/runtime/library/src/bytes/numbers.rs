//! Numbers within bytes, in either byte order.

use super::Bytes;
use meguru_core::{ErrorKind, Outcome, Signal, Str, World, builtins};

/// What a name such as `u16le` says.
#[derive(Clone, Copy)]
struct Layout {
    is_signed: bool,
    size: usize,
    is_big_endian: bool,
}

impl Layout {
    fn of_integer(world: &World, name: &str) -> Outcome<Self> {
        let layout = match name.as_bytes() {
            [kind @ (b'i' | b'u'), rest @ ..] => Self::parse(*kind == b'i', rest),
            _ => None,
        };
        layout.ok_or_else(|| unknown(world, name, "`u8`, `i8`, or `u` or `i` with 16, 24, 32 or 64 and `le` or `be`"))
    }

    fn of_float(world: &World, name: &str) -> Outcome<Self> {
        let layout = name.strip_prefix('f').and_then(|rest| Self::parse(false, rest.as_bytes()));
        layout
            .filter(|layout| layout.size >= 4)
            .ok_or_else(|| unknown(world, name, "`f32le`, `f32be`, `f64le` or `f64be`"))
    }

    fn parse(is_signed: bool, name: &[u8]) -> Option<Self> {
        let (size, order) = match name {
            b"8" => (1, b"le".as_slice()),
            [b'1', b'6', order @ ..] => (2, order),
            [b'2', b'4', order @ ..] => (3, order),
            [b'3', b'2', order @ ..] => (4, order),
            [b'6', b'4', order @ ..] => (8, order),
            _ => return None,
        };
        matches!(order, b"le" | b"be").then_some(Self { is_signed, size, is_big_endian: order == b"be" })
    }

    /// The integer whose low bits are those of `bits` that fit.
    fn extend(self, bits: u64) -> i64 {
        let unused = 64 - 8 * self.size;
        if self.is_signed { (bits << unused) as i64 >> unused } else { (bits << unused >> unused) as i64 }
    }

    fn read(self, world: &World, bytes: &Bytes, offset: i64) -> Outcome<u64> {
        let bytes = bytes.content();
        let field = bytes.get(offset as usize..).and_then(|rest| rest.get(..self.size));
        let field = field.ok_or_else(|| self.out_of_range(world, offset, bytes.len()))?.iter();
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        Ok(if self.is_big_endian { field.fold(0, append) } else { field.rfold(0, append) })
    }

    fn write(self, world: &World, bytes: &Bytes, offset: i64, bits: u64) -> Outcome<()> {
        let (mut bytes, start) = (bytes.0.borrow_mut(), offset as usize);
        if start > bytes.len() {
            return Err(self.out_of_range(world, offset, bytes.len()));
        }
        let length = bytes.len().max(start + self.size);
        bytes.resize(length, 0);
        let field = &mut bytes[start..][..self.size];
        field.copy_from_slice(&bits.to_le_bytes()[..self.size]);
        if self.is_big_endian {
            field.reverse();
        }
        Ok(())
    }

    #[cold]
    fn out_of_range(self, world: &World, offset: i64, length: usize) -> Signal {
        let message = format!("the {}-byte number at offset {offset} does not lie within {length} bytes", self.size);
        world.throw(ErrorKind::IndexError, message)
    }
}

#[cold]
fn unknown(world: &World, name: &str, known: &str) -> Signal {
    world.throw(ErrorKind::ValueError, format!("`{name}` is no such format: use {known}"))
}

builtins! {
    /// The integer at `offset`, or `IndexError`. `format` is `"u8"`, `"i8"`, or `u` or `i` with 16, 24, 32 or 64 and
    /// the byte order, as in `"u32be"` and `"i16le"`. A `u64` keeps its bits, so from 2⁶³ on it is negative.
    #[methods("getInteger")]
    fn bytes_get_integer(world, bytes: &Bytes, offset: i64, format: &Str) -> Outcome<i64> {
        let layout = Layout::of_integer(world, format)?;
        Ok(layout.extend(layout.read(world, bytes, offset)?))
    }

    /// Writes an integer at `offset`, which may be the length, or throws `ValueError` if `format` cannot hold it.
    #[methods("setInteger")]
    #[effects(MUTATES)]
    fn bytes_set_integer(world, bytes: &Bytes, offset: i64, format: &Str, value: i64) -> Outcome<()> {
        let layout = Layout::of_integer(world, format)?;
        if layout.extend(value as u64) != value {
            return Err(world.throw(ErrorKind::ValueError, format!("{value} does not fit in `{format}`")));
        }
        layout.write(world, bytes, offset, value as u64)
    }

    /// The float at `offset`, or `IndexError`. `format` is `"f32le"`, `"f32be"`, `"f64le"` or `"f64be"`.
    #[methods("getFloat")]
    fn bytes_get_float(world, bytes: &Bytes, offset: i64, format: &Str) -> Outcome<f64> {
        let layout = Layout::of_float(world, format)?;
        let bits = layout.read(world, bytes, offset)?;
        Ok(if layout.size == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) })
    }

    /// Writes a float at `offset`, which may be the length.
    #[methods("setFloat")]
    #[effects(MUTATES)]
    fn bytes_set_float(world, bytes: &Bytes, offset: i64, format: &Str, value: f64) -> Outcome<()> {
        let layout = Layout::of_float(world, format)?;
        let bits = if layout.size == 4 { (value as f32).to_bits().into() } else { value.to_bits() };
        layout.write(world, bytes, offset, bits)
    }
}
