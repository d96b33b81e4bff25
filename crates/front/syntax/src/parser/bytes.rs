//! The value of `b"..."`.

use super::{Parse, Parser};
use crate::ast::ExprKind;

impl Parser<'_> {
    pub(super) fn bytes(&mut self) -> Parse<ExprKind> {
        let (quote, rest) = self.spelling(0)[1..].split_at(1);
        let Some(bytes) = unescape(&rest.strip_suffix(quote).unwrap_or(rest).replace("\r\n", "\n")) else {
            let help = r#"write `\x` and two hexadecimal digits, or one of `\n \r \t \0 \\ \" \'`"#;
            return self.reject("these bytes have an unknown escape", help);
        };
        self.bump();
        Ok(ExprKind::Bytes(bytes))
    }
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let (mut written, mut bytes) = (text.bytes(), Vec::new());
    let digit = |byte: Option<u8>| Some(char::from(byte?).to_digit(16)? as u8);
    while let Some(byte) = written.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        bytes.push(match written.next()? {
            b'x' => digit(written.next())? << 4 | digit(written.next())?,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'0' => 0,
            itself @ (b'\\' | b'"' | b'\'') => itself,
            _ => return None,
        });
    }
    Some(bytes)
}
