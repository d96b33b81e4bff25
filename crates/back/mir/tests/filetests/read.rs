//! Reads one function in the text that `write` gives. Its signature, and those of its callees, follow from their uses.

use crate::write::named_places;
use cranelift_entity::PrimaryMap;
use meguru_base::Span;
use meguru_mir::Program;
use meguru_mir::ir::*;
use regex::Regex;
use std::collections::VecDeque;
use std::fmt::Debug;
use std::str::FromStr;
use std::sync::LazyLock;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w.+-]+|[^\s,]").unwrap());
static VALUE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b[vf](\d+)\b").unwrap());

type Read<T> = Result<T, String>;

struct Reader<'t> {
    program: Program,
    function: Function,
    block: Block,
    /// What is left of the line, and of its notes in brackets.
    tokens: VecDeque<&'t str>,
    notes: Vec<&'t str>,
}

pub fn program(text: &str) -> Read<(Program, FuncRef)> {
    let mut reader = Reader {
        program: Program {
            functions: PrimaryMap::new(),
            image: Default::default(),
            catalog: meguru_library::catalog(),
        },
        function: Function::new("test".into(), Span::default(), Signature::default(), true),
        block: Function::ENTRY,
        tokens: VecDeque::new(),
        notes: Vec::new(),
    };
    // The named values come before any constant, so that each has the number in its name.
    for found in VALUE.captures_iter(text) {
        let value = Value::from_u32(number(&found[1])?);
        while !reader.function.values.is_valid(value) {
            reader.function.new_value(Ty::Int);
        }
        if found[0].starts_with('f') {
            reader.function.values[value].ty = Ty::Float;
        }
    }
    for line in text.lines() {
        reader.line(line).map_err(|fault| format!("in `{}`: {fault}", line.trim()))?;
    }
    Ok(reader.finish())
}

impl<'t> Reader<'t> {
    fn finish(self) -> (Program, FuncRef) {
        let Reader { mut program, mut function, .. } = self;
        let types = |values: &[Value]| values.iter().map(|&value| function.ty(value)).collect::<Vec<Ty>>();
        let mut signature =
            Signature { params: types(&function.blocks[Function::ENTRY].params), ..Signature::default() };
        let mut declare = |call: Call, args: &[Value], results: &[Value], can_fail: bool| {
            if let Callee::Function(id) = call.callee {
                let signature =
                    Signature { params: types(args), results: types(results), can_fail, ..Signature::default() };
                program.functions[id] =
                    Function::new(program.functions[id].name.clone(), Span::default(), signature, false);
            }
        };
        for block in function.blocks.values() {
            for inst in &block.insts {
                if let Op::Call(call) = inst.op {
                    declare(call, &inst.args, &inst.results, false);
                }
            }
            match &block.terminator {
                Terminator::Return(values) => signature.results = types(values),
                Terminator::Invoke { call, args, edges: [ok, _] } => {
                    declare(*call, args, &function.blocks[ok.target].params, true)
                }
                _ => {}
            }
        }
        function.signature = signature;
        let subject = program.functions.push(function);
        (program, subject)
    }

    fn line(&mut self, line: &'t str) -> Read<()> {
        let (code, comment) = line.split_once(';').unwrap_or((line, ""));
        let (code, notes) = code.split_once('[').unwrap_or((code, ""));
        self.tokens = TOKEN.find_iter(code).map(|token| token.as_str()).collect();
        self.notes = TOKEN.find_iter(notes).map(|token| token.as_str()).filter(|&note| note != "]").collect();
        if self.tokens.back() == Some(&":") {
            let Edge { target, args: params } = self.edge()?;
            self.expect(":")?;
            self.block = target;
            self.function.blocks[target].params = params;
            self.function.blocks[target].is_cold = comment.split(';').any(|part| part.trim() == "cold");
        } else if let Some(terminator) = self.terminator()? {
            self.function.blocks[self.block].terminator = terminator;
        } else if !self.tokens.is_empty() {
            let results = if self.tokens.contains(&"=") { self.values_until("=")? } else { Values::new() };
            let inst = Inst::new(self.op()?, &self.last_values()?, &results, Span::default());
            self.function.blocks[self.block].insts.push(inst);
        }
        match self.tokens.front().or(self.notes.first()) {
            Some(extra) => Err(format!("`{extra}` does not belong here")),
            None => Ok(()),
        }
    }

    fn terminator(&mut self) -> Read<Option<Terminator>> {
        Ok(Some(if self.eat("Unreachable") {
            Terminator::Unreachable
        } else if self.eat("Jump") {
            Terminator::Jump(self.edge()?)
        } else if self.eat("Return") {
            Terminator::Return(self.last_values()?)
        } else if self.eat("Branch") {
            self.branch()?
        } else if self.eat("Invoke") {
            self.invoke()?
        } else {
            return Ok(None);
        }))
    }

    fn branch(&mut self) -> Read<Terminator> {
        let (value, mut cases, mut edges) = (self.value()?, Vec::new(), Vec::new());
        self.expect("{")?;
        while !self.eat("else") {
            cases.push(bits(self.next()?)?);
            self.expect(":")?;
            edges.push(self.edge()?);
        }
        self.expect(":")?;
        edges.push(self.edge()?);
        self.expect("}")?;
        if !cases.is_sorted() {
            return Err("the cases go up, as unsigned numbers".into());
        }
        Ok(Terminator::Branch { value, cases, edges })
    }

    fn invoke(&mut self) -> Read<Terminator> {
        let call = self.call()?;
        self.expect("(")?;
        let args = self.values_until(")")?;
        self.expect("ok")?;
        let ok = self.edge()?;
        self.expect("error")?;
        Ok(Terminator::Invoke { call, args, edges: [ok, self.edge()?] })
    }

    fn op(&mut self) -> Read<Op> {
        use {BinOp::*, Compare::*, TypeOp::*};
        let word = self.next()?;
        Ok(match word.split_once('.').unwrap_or((word, "")) {
            ("BinOp", name) => Op::BinOp(variant(
                name,
                &[
                    Add,
                    Sub,
                    Mul,
                    Div,
                    Rem,
                    UnsignedDiv,
                    UnsignedRem,
                    MulHigh,
                    And,
                    Or,
                    Xor,
                    Shl,
                    Shr,
                    UnsignedShr,
                    FloatAdd,
                    FloatSub,
                    FloatMul,
                    FloatDiv,
                ],
            )?),
            ("Compare", name) => Op::Compare(variant(name, &[Eq, Lt, UnsignedLt, FloatEq, FloatLt, FloatLe])?),
            ("TypeOp", name) => {
                Op::TypeOp(variant(name, &[ToFloat, ToInt, ToBits, FromBits, Sqrt, Abs, Floor, Ceil, Select])?)
            }
            ("Safepoint", name) => Op::Safepoint(variant(name, &[Safepoint::StackExhausted, Safepoint::Collect])?),
            ("Barrier", "Retain") => Op::Barrier(Barrier::Retain { is_pointer: self.flag("pointer") }),
            ("Barrier", "Release") => {
                let leaf = self.note("leaf").map(number).transpose()?;
                Op::Barrier(Barrier::Release { is_pointer: self.flag("pointer"), leaf })
            }
            ("Barrier", name) => Op::Barrier(variant(name, &[Barrier::Take, Barrier::Give, Barrier::Reset])?),
            ("BoxCall", name) => Op::BoxCall(self.box_call(name)?),
            ("Call" | "ExternCall", "") => Op::Call(self.call()?),
            _ => return Err(format!("there is no operation `{word}`")),
        })
    }

    fn box_call(&mut self, name: &str) -> Read<BoxCall> {
        Ok(match name {
            "StringByte" => BoxCall::StringByte,
            "Slot" => BoxCall::Slot { size: self.field("size")? },
            "Free" => BoxCall::Free { size: self.field("size")? },
            "Allocate" => BoxCall::Allocate {
                size: self.field("size")?,
                class: self.field("class")?,
                is_tracked: self.field("is_tracked")?,
            },
            "Reserve" => BoxCall::Reserve { size: self.field("size")?, class: self.field("class")? },
            _ if let Some(width) = name.strip_prefix("Load") => BoxCall::Load(self.access(width)?),
            _ if let Some(width) = name.strip_prefix("Store") => BoxCall::Store(self.access(width)?),
            _ => return Err(format!("there is no box call `{name}`")),
        })
    }

    /// The next of `{ name: 1, other: 2 }`.
    fn field<T: FromStr>(&mut self, name: &str) -> Read<T> {
        self.eat("{");
        self.expect(name)?;
        self.expect(":")?;
        let value = number(self.next()?)?;
        self.eat("}");
        Ok(value)
    }

    fn access(&mut self, width: &str) -> Read<Access> {
        let offset = number(self.next()?.trim_start_matches('+'))?;
        let places = self.places("in", Places::field(offset, 0))?;
        Ok(Access { offset, bytes: number::<u8>(width)? / 8, places, is_length: self.flag("length") })
    }

    /// A name that is not a built-in's is that of a function.
    fn call(&mut self) -> Read<Call> {
        let (name, Program { functions, catalog, .. }) = (self.next()?, &mut self.program);
        let callee = if let Some(builtin) = catalog.named(name) {
            Callee::Extern(builtin)
        } else if let Some(id) = functions.keys().find(|&id| functions[id].name == name) {
            Callee::Function(id)
        } else {
            Callee::Function(functions.push(Function::new(name.into(), Span::default(), Signature::default(), false)))
        };
        Ok(Call { callee, writes: self.places("writes", Places::ALL)?, is_removable: self.flag("removable") })
    }

    fn places(&mut self, key: &str, default: Places) -> Read<Places> {
        let Some(word) = self.note(key) else { return Ok(default) };
        match named_places().into_iter().find(|(name, _)| name == word) {
            Some((_, places)) => Ok(places),
            None => bits(word).map(Places),
        }
    }

    fn flag(&mut self, name: &str) -> bool {
        self.notes.extract_if(.., |note| *note == name).count() > 0
    }

    /// The word after `key` in the notes.
    fn note(&mut self, key: &str) -> Option<&'t str> {
        let at = self.notes.windows(2).position(|pair| pair[0] == key)?;
        self.notes.drain(at..at + 2).next_back()
    }

    fn edge(&mut self) -> Read<Edge> {
        let word = self.next()?;
        let target = Block::from_u32(number(word.strip_prefix('b').ok_or(format!("`{word}` is not a block"))?)?);
        while !self.function.blocks.is_valid(target) {
            self.function.new_block(&[], false);
        }
        Ok(Edge { target, args: if self.eat("(") { self.values_until(")")? } else { Values::new() } })
    }

    fn value(&mut self) -> Read<Value> {
        let word = self.next()?;
        Ok(match word {
            "world" => self.function.constant(Ty::Int, Const::World),
            _ if let Some(digits) = word.strip_prefix(['v', 'f']) => Value::from_u32(number(digits)?),
            _ if word.contains('.') => self.function.constant(Ty::Float, Const::Bits(number::<f64>(word)?.to_bits())),
            _ => self.function.int(bits(word)?),
        })
    }

    fn values_until(&mut self, end: &str) -> Read<Values> {
        let mut values = Values::new();
        while !self.eat(end) {
            values.push(self.value()?);
        }
        Ok(values)
    }

    fn last_values(&mut self) -> Read<Values> {
        (0..self.tokens.len()).map(|_| self.value()).collect()
    }

    fn next(&mut self) -> Read<&'t str> {
        self.tokens.pop_front().ok_or("the line ends too soon".into())
    }

    fn eat(&mut self, token: &str) -> bool {
        self.tokens.pop_front_if(|next| *next == token).is_some()
    }

    fn expect(&mut self, token: &str) -> Read<()> {
        if self.eat(token) { Ok(()) } else { Err(format!("`{token}` is missing")) }
    }
}

fn variant<T: Copy + Debug>(name: &str, all: &[T]) -> Read<T> {
    all.iter().copied().find(|op| format!("{op:?}") == name).ok_or(format!("`{name}` is none of {all:?}"))
}

fn number<T: FromStr>(word: &str) -> Read<T> {
    word.parse().map_err(|_| format!("`{word}` is not a number that fits here"))
}

fn bits(word: &str) -> Read<u64> {
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).map_err(|error| format!("`{word}`: {error}")),
        None => number::<i64>(word).map(|number| number as u64),
    }
}
