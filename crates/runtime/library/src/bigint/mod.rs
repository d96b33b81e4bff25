//! Integers of any size.

#![forbid(unsafe_code)]

use meguru_core::{ErrorKind, Handle, Native, Outcome, Sending, Str, Value, World, builtins, text};
use num_bigint::{BigInt, Sign};
use num_traits::{FromPrimitive, Pow, ToPrimitive, Zero};
use std::borrow::Cow;
use std::cmp::Ordering;

crate::subject! {
    classes: [Big],
    builtins: [BUILTINS],
    hako: ["bigint.hako"],
}

/// A result that would be longer is refused before it is computed.
const MOST_BITS: u64 = 1 << 30;

#[derive(Clone)]
pub struct Big(pub BigInt);

impl Native for Big {
    const NAME: &'static str = "BigIntBox";
    const PUBLIC: bool = true;
    const SENDING: Option<Sending<Self>> = Sending::CLONE;
    const EQUALS: Option<fn(&Self, &Value) -> bool> =
        Some(|big, other| compare(&big.0, other) == Some(Ordering::Equal));

    fn text(&self, out: &mut String, _piece: usize) -> Option<Value> {
        out.push_str(&self.0.to_string());
        None
    }
}

fn as_integer(value: &Value) -> Option<Cow<'_, BigInt>> {
    match value.downcast::<Big>() {
        Some(big) => Some(Cow::Borrowed(&big.0)),
        None => value.as_int().map(|number| Cow::Owned(number.into())),
    }
}

fn integer<'a>(world: &World, value: &'a Value) -> Outcome<Cow<'a, BigInt>> {
    as_integer(value).ok_or_else(|| world.type_error("a BigIntBox computes only with integers, not {type}", [value]))
}

/// By exact value. None for NaN, and for what is no number.
fn compare(left: &BigInt, right: &Value) -> Option<Ordering> {
    let Some(float) = right.as_float() else { return Some(left.cmp(&*as_integer(right)?)) };
    match BigInt::from_f64(float) {
        Some(whole) => Some(left.cmp(&whole).then(0.0.partial_cmp(&float.fract())?)),
        None => 0.0.partial_cmp(&float),
    }
}

fn made(world: &World, number: BigInt) -> Outcome<Handle<Big>> {
    Ok(Handle::new(world, Big(number)))
}

fn check_size(world: &World, bits: u64) -> Outcome<()> {
    if bits > MOST_BITS {
        return Err(world.throw(ErrorKind::ValueError, format!("a BigIntBox has at most {MOST_BITS} bits")));
    }
    Ok(())
}

fn divisor<'a>(world: &World, value: &'a Value, what: &str) -> Outcome<Cow<'a, BigInt>> {
    let divisor = integer(world, value)?;
    if divisor.is_zero() { Err(world.throw(ErrorKind::DivisionByZero, format!("{what} is zero"))) } else { Ok(divisor) }
}

fn natural<'a>(world: &World, value: &'a Value, what: &str) -> Outcome<Cow<'a, BigInt>> {
    let number = integer(world, value)?;
    if number.sign() == Sign::Minus {
        return Err(world.throw(ErrorKind::ValueError, format!("{what} cannot be negative")));
    }
    Ok(number)
}

fn shift_count(world: &World, count: &Value) -> Outcome<u64> {
    Ok(natural(world, count, "the count of a shift")?.to_u64().unwrap_or(u64::MAX))
}

fn checked_radix(world: &World, radix: i64) -> Outcome<u32> {
    let valid = u32::try_from(radix).ok().filter(|radix| (2..=36).contains(radix));
    valid.ok_or_else(|| world.throw(ErrorKind::ValueError, format!("a radix is from 2 to 36, not {radix}")))
}

builtins! {
    fn big_new(world, source: &Value, radix: i64) -> Outcome<Handle<Big>> {
        let Some(digits) = source.as_str() else { return made(world, integer(world, source)?.into_owned()) };
        let parsed = BigInt::parse_bytes(digits.trim().as_bytes(), checked_radix(world, radix)?);
        let refusal = || world.throw(ErrorKind::ValueError, format!("{:?} is not an integer", text::excerpt(world, source)));
        made(world, parsed.ok_or_else(refusal)?)
    }

    fn big_add(world, left: &Value, right: &Value) -> Outcome<Handle<Big>> {
        made(world, &*integer(world, left)? + &*integer(world, right)?)
    }

    fn big_subtract(world, left: &Value, right: &Value) -> Outcome<Handle<Big>> {
        made(world, &*integer(world, left)? - &*integer(world, right)?)
    }

    fn big_multiply(world, left: &Value, right: &Value) -> Outcome<Handle<Big>> {
        let (left, right) = (integer(world, left)?, integer(world, right)?);
        check_size(world, left.bits() + right.bits())?;
        made(world, &*left * &*right)
    }

    fn big_divide(world, left: &Value, right: &Value) -> Outcome<Handle<Big>> {
        made(world, &*integer(world, left)? / &*divisor(world, right, "the right side of `/`")?)
    }

    fn big_remainder(world, left: &Value, right: &Value) -> Outcome<Handle<Big>> {
        made(world, &*integer(world, left)? % &*divisor(world, right, "the right side of `%`")?)
    }

    fn big_and(world, left: &Value, right: &Value) -> Outcome<Handle<Big>> {
        made(world, &*integer(world, left)? & &*integer(world, right)?)
    }

    fn big_or(world, left: &Value, right: &Value) -> Outcome<Handle<Big>> {
        made(world, &*integer(world, left)? | &*integer(world, right)?)
    }

    fn big_xor(world, left: &Value, right: &Value) -> Outcome<Handle<Big>> {
        made(world, &*integer(world, left)? ^ &*integer(world, right)?)
    }

    fn big_shift_left(world, left: &Value, right: &Value) -> Outcome<Handle<Big>> {
        let (number, count) = (integer(world, left)?, shift_count(world, right)?);
        check_size(world, number.bits().saturating_add(count))?;
        made(world, &*number << count)
    }

    fn big_shift_right(world, left: &Value, right: &Value) -> Outcome<Handle<Big>> {
        let number = integer(world, left)?;
        made(world, &*number >> shift_count(world, right)?.min(number.bits()))
    }

    /// -1, 0 or 1, or NaN if they have no order.
    fn big_compare(world, left: &Value, right: &Value) -> Outcome<f64> {
        let order = match (as_integer(left), as_integer(right)) {
            (Some(left), Some(right)) => Some(left.cmp(&right)),
            (Some(left), None) if right.as_float().is_some() => compare(&left, right),
            (None, Some(right)) if left.as_float().is_some() => compare(&right, left).map(Ordering::reverse),
            _ => return Err(world.type_error("cannot order {type} and {type}", [left, right])),
        };
        Ok(order.map_or(f64::NAN, |order| f64::from(order as i8)))
    }

    /// The number raised to `exponent`, which is not negative.
    #[methods("pow")]
    fn big_pow(world, number: &Big, exponent: &Value) -> Outcome<Handle<Big>> {
        let exponent = natural(world, exponent, "an exponent")?;
        let doublings = number.0.bits().saturating_sub(1);
        check_size(world, doublings.saturating_mul(exponent.to_u64().unwrap_or(u64::MAX)))?;
        made(world, Pow::pow(&number.0, exponent.magnitude()))
    }

    /// The number raised to `exponent`, modulo `modulus`, whose sign it has.
    #[methods("modPow")]
    fn big_mod_pow(world, number: &Big, exponent: &Value, modulus: &Value) -> Outcome<Handle<Big>> {
        let (exponent, modulus) = (natural(world, exponent, "an exponent")?, divisor(world, modulus, "the modulus")?);
        made(world, number.0.modpow(&exponent, &modulus))
    }

    /// The greatest integer whose square is not above the number.
    #[methods("sqrt")]
    fn big_sqrt(world, number: &Big) -> Outcome<Handle<Big>> {
        if number.0.sign() == Sign::Minus {
            return Err(world.throw(ErrorKind::ValueError, "a negative BigIntBox has no square root"));
        }
        made(world, number.0.sqrt())
    }

    /// How many bits the number has, without its sign.
    #[methods("bitLength")]
    fn big_bit_length(_world, number: &Big) -> i64 {
        number.0.bits() as i64
    }

    /// The same number in 64 bits, or `ValueError`.
    #[methods("toInteger")]
    fn big_to_integer(world, number: &Big) -> Outcome<i64> {
        number.0.to_i64().ok_or_else(|| world.throw(ErrorKind::ValueError, "the BigIntBox does not fit in 64 bits"))
    }

    /// The nearest float.
    #[methods("toFloat")]
    fn big_to_float(_world, number: &Big) -> f64 {
        number.0.to_f64().unwrap_or(f64::NAN)
    }

    /// The digits in a radix from 2 to 36, in lower case.
    #[methods("toRadix")]
    fn big_to_radix(world, number: &Big, radix: i64) -> Outcome<Str> {
        Ok(Str::new(world, &number.0.to_str_radix(checked_radix(world, radix)?)))
    }
}
