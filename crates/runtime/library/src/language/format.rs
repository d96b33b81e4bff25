//! Applies the format of a hole in a formatted string.

use meguru_core::abi::format::{Align, Spec};
use meguru_core::{ErrorKind, Outcome, Str, Text, Value, World, builtins};
use std::iter::repeat_n;

const DEFAULT_PRECISION: usize = 6;

/// A number before it is grouped and padded.
struct Numeral {
    is_negative: bool,
    prefix: &'static str,
    /// The digits of the whole part, and then any fraction, exponent or `%`.
    body: String,
    /// How many bytes of `body` the whole part takes.
    whole: usize,
    group_size: usize,
}

impl Numeral {
    fn decimal(is_negative: bool, body: String) -> Numeral {
        let whole = body.bytes().take_while(u8::is_ascii_digit).count();
        Numeral { is_negative, prefix: "", body, whole, group_size: 3 }
    }

    fn of_integer(number: i64, spec: &Spec) -> Numeral {
        let size = number.unsigned_abs();
        let (prefix, body) = match spec.style {
            Some('b') => ("0b", format!("{size:b}")),
            Some('o') => ("0o", format!("{size:o}")),
            Some('x') => ("0x", format!("{size:x}")),
            Some('X') => ("0X", format!("{size:X}")),
            None | Some('d') if spec.precision.is_none() => return Numeral::decimal(number < 0, size.to_string()),
            _ => return Numeral::of_float(number as f64, spec),
        };
        let prefix = if spec.alternate { prefix } else { "" };
        Numeral { is_negative: number < 0, prefix, whole: body.len(), body, group_size: 4 }
    }

    fn of_float(number: f64, spec: &Spec) -> Numeral {
        let size = if spec.style == Some('%') { number.abs() * 100.0 } else { number.abs() };
        let precision = spec.precision.unwrap_or(DEFAULT_PRECISION);
        let mut body = match spec.style {
            _ if !size.is_finite() => size.to_string(),
            None if spec.precision.is_none() => size.to_string(),
            Some('f' | 'F' | '%') => fixed(size, precision, spec),
            Some('e' | 'E') => {
                let (mantissa, exponent) = scientific(size, precision, spec);
                format!("{mantissa}e{exponent:+03}")
            }
            _ => general(size, precision.max(1), spec),
        };
        match spec.style {
            Some('E' | 'F' | 'G') => body.make_ascii_uppercase(),
            Some('%') => body.push('%'),
            _ => {}
        }
        Numeral::decimal(number.is_sign_negative() && !number.is_nan(), body)
    }

    fn lay_out(&self, spec: &Spec) -> String {
        let sign = if self.is_negative { Some('-') } else { spec.sign.filter(|&sign| sign != '-') };
        let mut head = String::from_iter(sign);
        head += self.prefix;
        let align = spec.align.unwrap_or(if spec.zero_padded { Align::AfterSign } else { Align::Right });
        let Some(separator) = spec.grouping.filter(|_| self.whole > 0) else {
            return padded(&head, &self.body, align, spec);
        };
        let (whole, rest) = self.body.split_at(self.whole);
        // Leading zeros are grouped as other digits are.
        let has_zeros = align == Align::AfterSign && fill(spec) == '0';
        let width = if has_zeros { spec.width.saturating_sub(head.len() + rest.len()) } else { 0 };
        let count = whole.len().max(width - width.saturating_sub(1) / (self.group_size + 1));
        let mut grouped = String::new();
        for (index, digit) in repeat_n('0', count - whole.len()).chain(whole.chars()).enumerate() {
            if index > 0 && (count - index).is_multiple_of(self.group_size) {
                grouped.push(separator);
            }
            grouped.push(digit);
        }
        padded(&head, &(grouped + rest), align, spec)
    }
}

/// With `#`, there is a point even if no digit follows it.
fn bare_point(decimals: usize, spec: &Spec) -> &'static str {
    if spec.alternate && decimals == 0 { "." } else { "" }
}

fn fixed(size: f64, decimals: usize, spec: &Spec) -> String {
    format!("{size:.decimals$}{}", bare_point(decimals, spec))
}

/// The mantissa and the exponent.
fn scientific(size: f64, decimals: usize, spec: &Spec) -> (String, isize) {
    let text = format!("{size:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').expect("a finite number has an exponent");
    ([mantissa, bare_point(decimals, spec)].concat(), exponent.parse().expect("an exponent is an integer"))
}

/// So many significant digits, with an exponent only for a very large or small number.
fn general(size: f64, digits: usize, spec: &Spec) -> String {
    let trimmed = |text: String| {
        if spec.alternate || !text.contains('.') {
            text
        } else {
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
    };
    let (mantissa, exponent) = scientific(size, digits - 1, spec);
    match (digits - 1).checked_add_signed(-exponent) {
        Some(decimals) if exponent >= -4 => trimmed(fixed(size, decimals, spec)),
        _ => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}

fn fill(spec: &Spec) -> char {
    spec.fill.unwrap_or(if spec.zero_padded { '0' } else { ' ' })
}

/// `head` is a number's sign and prefix. The width counts code points.
fn padded(head: &str, body: &str, align: Align, spec: &Spec) -> String {
    let missing = spec.width.saturating_sub(head.len() + body.chars().take(spec.width).count());
    let (before, between) = match align {
        Align::Left => (0, 0),
        Align::Right => (missing, 0),
        Align::Centre => (missing / 2, 0),
        Align::AfterSign => (0, missing),
    };
    let mut out = String::with_capacity(head.len() + body.len() + missing);
    for (padding, text) in [(before, head), (between, body), (missing - before - between, "")] {
        out.extend(repeat_n(fill(spec), padding));
        out += text;
    }
    out
}

/// Parses a format, and checks that it suits the value.
fn spec_for(world: &World, written: &str, value: &Value) -> Outcome<Spec> {
    let spec = Spec::parse(written)
        .map_err(|problem| world.throw(ErrorKind::ValueError, format!("`{written}` is not a format: {problem}")))?;
    let is_number = value.as_number().is_some();
    let has_number_options =
        spec.sign.is_some() || spec.alternate || spec.grouping.is_some() || spec.align == Some(Align::AfterSign);
    let wanted = match spec.style {
        Some('b' | 'd' | 'o' | 'x' | 'X') if value.as_int().is_none() => "an integer",
        Some('s') if is_number => "a string",
        _ if is_number => return Ok(spec),
        None | Some('s') if !has_number_options => return Ok(spec),
        _ => "a number",
    };
    Err(world.type_error(&format!("the format `{written}` takes {wanted}, not {{type}}"), [value]))
}

builtins! {
    fn format_integer(world, number: i64, spec: &Str) -> Outcome<Str> {
        let spec = spec_for(world, spec, &number.into())?;
        Ok(Str::new(world, &Numeral::of_integer(number, &spec).lay_out(&spec)))
    }

    fn format_float(world, number: f64, spec: &Str) -> Outcome<Str> {
        let spec = spec_for(world, spec, &number.into())?;
        Ok(Str::new(world, &Numeral::of_float(number, &spec).lay_out(&spec)))
    }

    /// `text` is that of a big integer, which has no style but decimal.
    fn format_digits(world, text: Text, spec: &Str) -> Outcome<Str> {
        let parsed = spec_for(world, spec, &0_i64.into())?;
        if parsed.precision.is_some() || parsed.style.is_some_and(|style| style != 'd') {
            return Err(world.throw(ErrorKind::TypeError, format!("the format `{spec}` does not take BigIntBox")));
        }
        let numeral = Numeral::decimal(text.0.starts_with('-'), text.0.trim_start_matches('-').into());
        Ok(Str::new(world, &numeral.lay_out(&parsed)))
    }

    /// `text` is that of `value`, which is no number.
    fn format_text(world, value: &Value, text: Text, spec: &Str) -> Outcome<Str> {
        let (spec, text) = (spec_for(world, spec, value)?, &**text.0);
        let cut = spec.precision.and_then(|count| text.char_indices().nth(count));
        let kept = cut.map_or(text, |(end, _)| &text[..end]);
        Ok(Str::new(world, &padded("", kept, spec.align.unwrap_or(Align::Left), &spec)))
    }
}
