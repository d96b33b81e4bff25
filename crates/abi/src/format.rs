//! The format after the `:` in a hole of a formatted string, which the compiler checks and the runtime applies.
//!
//! As in Python, it is `[[fill]align][sign][#][0][width][grouping][.precision][style]`.

const LARGEST_SIZE: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
    Centre,
    /// The padding goes between the sign and the digits.
    AfterSign,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Spec {
    pub fill: Option<char>,
    pub align: Option<Align>,
    /// `+`, `-` or a space.
    pub sign: Option<char>,
    /// `#`: a prefix such as `0x`, or a point that no digit follows.
    pub alternate: bool,
    pub zero_padded: bool,
    pub width: usize,
    /// `,` or `_`.
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub style: Option<char>,
}

impl Spec {
    /// The error says what is wrong.
    pub fn parse(mut rest: &str) -> Result<Spec, String> {
        let mut spec = Spec::default();
        let mut characters = rest.chars();
        if let (Some(fill), Some(align)) = (characters.next(), characters.next().and_then(alignment)) {
            (spec.fill, spec.align, rest) = (Some(fill), Some(align), characters.as_str());
        } else {
            spec.align = take(&mut rest, "<>^=").and_then(alignment);
        }
        spec.sign = take(&mut rest, "+- ");
        spec.alternate = take(&mut rest, "#").is_some();
        spec.zero_padded = take(&mut rest, "0").is_some();
        spec.width = take_size(&mut rest)?.unwrap_or(0);
        spec.grouping = take(&mut rest, ",_");
        if take(&mut rest, ".").is_some() {
            spec.precision = Some(take_size(&mut rest)?.ok_or("digits must follow the `.`")?);
        }
        spec.style = take(&mut rest, "bdoxXeEfFgG%s");
        match spec.style {
            _ if !rest.is_empty() => Err(format!("`{rest}` has no meaning here")),
            Some(style @ ('b' | 'd' | 'o' | 'x' | 'X')) if spec.precision.is_some() => {
                Err(format!("`{style}` takes no precision"))
            }
            Some(style @ ('b' | 'o' | 'x' | 'X')) if spec.grouping == Some(',') => {
                Err(format!("`{style}` groups its digits with `_`"))
            }
            _ => Ok(spec),
        }
    }
}

fn alignment(character: char) -> Option<Align> {
    match character {
        '<' => Some(Align::Left),
        '>' => Some(Align::Right),
        '^' => Some(Align::Centre),
        '=' => Some(Align::AfterSign),
        _ => None,
    }
}

fn take(rest: &mut &str, choices: &str) -> Option<char> {
    let first = rest.chars().next().filter(|&first| choices.chars().any(|choice| choice == first))?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

fn take_size(rest: &mut &str) -> Result<Option<usize>, String> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    match digits.parse() {
        _ if digits.is_empty() => Ok(None),
        Ok(size @ ..=LARGEST_SIZE) => Ok(Some(size)),
        _ => Err(format!("a width or precision is at most {LARGEST_SIZE}")),
    }
}
