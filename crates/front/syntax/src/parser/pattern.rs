//! Patterns.

use super::{Parse, Parser};
use crate::ast::{Name, Pattern, PatternKind, Payload};
use crate::token::{Kind, Role};

impl Parser<'_> {
    pub(super) fn pattern(&mut self) -> Parse<Pattern> {
        let first = self.single_pattern()?;
        if !self.at(Kind::Bar) {
            return Ok(first);
        }
        let start = first.span;
        let mut alternatives = vec![first];
        while self.eat(Kind::Bar) {
            alternatives.push(self.single_pattern()?);
        }
        Ok(Pattern { kind: PatternKind::Or(alternatives), span: self.since(start) })
    }

    fn single_pattern(&mut self) -> Parse<Pattern> {
        let start = self.span();
        let kind = match self.kind(0) {
            Kind::Name => self.named_pattern()?,
            Kind::LParen => self.group_or_tuple(Self::pattern, |inner| inner.kind, PatternKind::Tuple)?,
            Kind::LBrace => PatternKind::Record(self.field_patterns()?),
            Kind::LBracket => self.array_pattern()?,
            kind if kind.is_literal() || kind == Kind::Minus => {
                let negated = self.eat_as(Kind::Minus, Role::Prefix);
                PatternKind::Literal(self.literal(negated)?)
            }
            _ => return self.expected("a pattern"),
        };
        Ok(Pattern { kind, span: self.since(start) })
    }

    fn named_pattern(&mut self) -> Parse<PatternKind> {
        if self.kind(1) == Kind::At {
            let name = self.take_name();
            self.bump();
            return Ok(PatternKind::Bind(name, self.nested(self.context, Self::single_pattern)?.into()));
        }
        let mut name = self.path(self.at_qualified_name(), "a pattern")?;
        let mut enum_name = None;
        if self.eat_as(Kind::ColonColon, Role::Tight) {
            enum_name = Some(std::mem::replace(&mut name, self.word("a variant name")?.into()).into());
        }
        let payload = match self.kind(0) {
            Kind::LParen => Payload::Positional(self.call_list(Self::pattern)?),
            Kind::LBrace => Payload::Named(self.field_patterns()?),
            Kind::Dot => return self.expected_with("the end of the pattern", "a variant is written `Enum::Variant`"),
            _ if enum_name.is_some() || name.module.is_some() => Payload::None,
            _ => return Ok(binding(name.name).kind),
        };
        Ok(PatternKind::Constructor { enum_name, name: name.into(), payload })
    }

    fn field_patterns(&mut self) -> Parse<Vec<(Name, Pattern)>> {
        self.list(Kind::RBrace, |p| {
            if p.kind(1) != Kind::Colon {
                let name = p.name("a field name")?;
                return Ok((name.clone(), binding(name)));
            }
            let name = p.word("a field name")?;
            p.bump_as(Role::Suffix);
            Ok((name, p.pattern()?))
        })
    }

    fn array_pattern(&mut self) -> Parse<PatternKind> {
        let mut elements = Vec::new();
        let mut rest = None;
        self.list(Kind::RBracket, |p| {
            let span = p.span();
            if rest.is_some() {
                return p.reject("nothing may follow the rest of an array pattern", "put `..rest` last");
            } else if !p.eat_as(Kind::DotDot, Role::Prefix) {
                elements.push(p.pattern()?);
            } else if p.at(Kind::Name) {
                rest = Some(binding(p.take_name()));
            } else {
                rest = Some(Pattern { kind: PatternKind::Wildcard, span });
            }
            Ok(())
        })?;
        Ok(PatternKind::Array { elements, rest: rest.map(Box::new) })
    }
}

fn binding(Name { text, span }: Name) -> Pattern {
    Pattern { kind: if text == "_" { PatternKind::Wildcard } else { PatternKind::Name(text) }, span }
}
