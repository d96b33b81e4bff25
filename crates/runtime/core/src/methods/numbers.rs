//! The methods of floats, and the formatting of numbers.

use crate::builtins;
use crate::string::Str;
use crate::world::{Outcome, World};
use meguru_abi::image::ErrorKind;

const MOST_DECIMALS: i64 = 100;

pub(crate) fn checked_radix(world: &World, radix: i64) -> Outcome<u32> {
    match radix {
        2..=36 => Ok(radix as u32),
        _ => Err(world.throw(ErrorKind::ValueError, format!("a radix is from 2 to 36, not {radix}"))),
    }
}

builtins! {
    fn float_remainder(_world, left: f64, right: f64) -> f64 { left % right }

    /// The number without its sign.
    #[methods("abs")]
    fn float_abs(_world, number: f64) -> f64 { number.abs() }

    /// The greatest integer that is not above the number.
    #[methods("floor")]
    fn float_floor(_world, number: f64) -> i64 { number.floor() as i64 }

    /// The least integer that is not below the number.
    #[methods("ceil")]
    fn float_ceil(_world, number: f64) -> i64 { number.ceil() as i64 }

    /// The nearest integer, with halves rounded away from zero.
    #[methods("round")]
    fn float_round(_world, number: f64) -> i64 { number.round() as i64 }

    /// The number without its fraction. One that is too large gives the nearest integer there is, and NaN gives 0.
    #[methods("toInteger")]
    fn float_to_integer(_world, number: f64) -> i64 { number as i64 }

    /// The number itself.
    #[methods("toFloat")]
    fn float_to_float(_world, number: f64) -> f64 { number }

    /// The square root.
    #[methods("sqrt")]
    fn float_sqrt(_world, number: f64) -> f64 { number.sqrt() }

    /// The number raised to `exponent`.
    #[methods("pow")]
    fn float_pow(_world, number: f64, exponent: f64) -> f64 { number.powf(exponent) }

    fn float_sin(_world, radians: f64) -> f64 { radians.sin() }
    fn float_cos(_world, radians: f64) -> f64 { radians.cos() }
    fn float_tan(_world, radians: f64) -> f64 { radians.tan() }
    fn float_asin(_world, number: f64) -> f64 { number.asin() }
    fn float_acos(_world, number: f64) -> f64 { number.acos() }
    fn float_atan2(_world, y: f64, x: f64) -> f64 { y.atan2(x) }
    fn float_exp(_world, number: f64) -> f64 { number.exp() }
    fn float_log(_world, number: f64) -> f64 { number.ln() }
    fn float_log2(_world, number: f64) -> f64 { number.log2() }
    fn float_log10(_world, number: f64) -> f64 { number.log10() }

    /// The text of the number with exactly `decimals` digits after the point, from 0 to 100.
    #[methods("toFixed")]
    fn float_to_fixed(world, number: f64, decimals: i64) -> Outcome<Str> {
        if !(0..=MOST_DECIMALS).contains(&decimals) {
            let message = format!("the number of decimals is from 0 to {MOST_DECIMALS}, not {decimals}");
            return Err(world.throw(ErrorKind::ValueError, message));
        }
        // Formatting rounds an exact half to even, and `round` away from zero. A half has one more binary digit
        // than the decimals.
        let is_half = (number * 2f64.powi(decimals as i32)).fract().abs() == 0.5;
        let nudged = if is_half { number.abs().next_up().copysign(number) } else { number };
        let is_safe = (nudged - number).abs() * 10f64.powi(decimals as i32) < 0.5;
        Ok(Str::new(world, &format!("{:.*}", decimals as usize, if is_safe { nudged } else { number })))
    }

    /// The digits of the integer in a radix from 2 to 36, in lower case.
    #[methods("toRadix")]
    fn int_to_radix(world, number: i64, radix: i64) -> Outcome<Str> {
        let radix = checked_radix(world, radix)?;
        let wide = u64::from(radix);
        let quotients = std::iter::successors(Some(number.unsigned_abs()), |rest| Some(rest / wide).filter(|&n| n > 0));
        let digits = quotients.filter_map(|rest| char::from_digit((rest % wide) as u32, radix));
        let reversed: Vec<char> = digits.chain((number < 0).then_some('-')).collect();
        Ok(Str::new(world, &reversed.into_iter().rev().collect::<String>()))
    }
}
