//! CIR as text.

use crate::ir::{Body, CloneId, Literal, Member, Node, NodeId, Op, Var};
use crate::program::Program;
use crate::types::{Key, Type, TypeTable};
use meguru_base::Line;

pub fn literal(literal: &Literal) -> String {
    match literal {
        Literal::Null => "null".into(),
        Literal::Bool(value) => value.to_string(),
        Literal::Int(value) => value.to_string(),
        Literal::Float(value) => format!("{value:?}"),
        Literal::String(text) => format!("{text:?}"),
    }
}

pub struct Printer<'p> {
    pub program: &'p Program<'p>,
    pub types: &'p TypeTable,
    pub clone_name: &'p dyn Fn(CloneId) -> String,
}

impl Printer<'_> {
    pub fn body(&self, title: &str, body: &Body) -> Vec<Line> {
        let params: Vec<String> = body.params.iter().map(|&param| self.declaration(body, param)).collect();
        let mut lines = vec![Line { text: format!("fn {title}({}):", params.join(", ")), span: body.span }];
        self.seq(body, &body.root, 1, &mut lines);
        lines
    }

    fn seq(&self, body: &Body, seq: &[NodeId], mut depth: usize, lines: &mut Vec<Line>) {
        for &id in seq {
            let node = &body.nodes[id];
            // Past this depth indentation tells nothing, and would make the text quadratic.
            let line = |depth: usize, text: String| Line { text: "  ".repeat(depth.min(40)) + &text, span: node.span };
            match node.op {
                Op::Join(label) => {
                    self.seq(body, &node.regions[0], depth, lines);
                    lines.push(line(depth, format!("fn k_{label}({}):", names(body, &node.args))));
                    depth += 1;
                }
                Op::Step(label) => {
                    lines.push(line(depth, format!("fn step_{label}({}):", names(body, &node.args))));
                    self.seq(body, &node.regions[0], depth + 1, lines);
                    lines.push(line(depth, format!("jump {label}({})", names(body, &node.args))));
                }
                _ => {
                    let result = node.dst.map_or(String::new(), |dst| self.declaration(body, dst) + " = ");
                    lines.push(line(depth, format!("{result}{}", self.operation(body, node))));
                    for (index, region) in node.regions.iter().enumerate().filter(|(_, region)| !region.is_empty()) {
                        lines.extend(self.heading(node, index).map(|heading| line(depth, format!("{heading}:"))));
                        self.seq(body, region, depth + 1, lines);
                    }
                }
            }
        }
    }

    fn heading(&self, node: &Node, index: usize) -> Option<String> {
        Some(match (&node.op, index) {
            (Op::Switch(types), _) if index < types.len() => format!("case {}", self.ty(types[index])),
            (Op::Cases(tests), _) if index < tests.len() => format!("case {:?}", tests[index]),
            (Op::Match(_), _) => format!("{} {}", ["guard", "arm"][index % 2], index / 2),
            (Op::If, 1) | (Op::Switch(_) | Op::Cases(_), _) => "else".into(),
            (Op::Try | Op::Cleanup(_), 1) => "handler".into(),
            (Op::Call(..) | Op::Builtin(..) | Op::Control(..) | Op::Expect(..) | Op::Resumed | Op::Yield(_), _) => {
                ["on error", "on suspension"][index].into()
            }
            _ => return None,
        })
    }

    fn ty(&self, ty: Type) -> String {
        self.types.describe(ty, self.program)
    }

    fn declaration(&self, body: &Body, var: Var) -> String {
        let info = body.vars[var];
        let borrowed = if info.borrowed {
            "&"
        } else if info.in_arena {
            "arena "
        } else {
            ""
        };
        if info.ty.is_never() {
            name(body, var)
        } else {
            format!("{}: {borrowed}{}", name(body, var), self.ty(info.ty))
        }
    }

    fn operation(&self, body: &Body, node: &Node) -> String {
        let args = names(body, &node.args);
        let program = self.program;
        let key = |key: &Key| match key {
            Key::Name(name) => name.to_string(),
            Key::Index(index) => index.to_string(),
            Key::Element => "overflow".into(),
            Key::MapKey => "keys".into(),
        };
        let head = match &node.op {
            Op::Const(value) => literal(value),
            Op::Copy => return args,
            Op::Binary(op) | Op::Integer(op) | Op::Float(op) | Op::Number(op) => {
                return args.replace(",", &format!(" {}", op.symbol()));
            }
            Op::Jump(label) => return format!("jump {label}({args})"),
            Op::Failure(error) => format!("failure {:?}", error.kind),
            Op::Match(_) => "match".into(),
            Op::Cases(_) | Op::Switch(_) => "switch".into(),
            Op::Member(Member::Get { name, .. }) => format!("get .{name}"),
            Op::Member(Member::Set { name, .. }) => format!("set .{name}"),
            Op::Member(Member::Method(name)) => format!("method .{name}"),
            Op::Annotated(annotation) => format!("annotated {}", annotation.name),
            Op::Require(test, _) => format!("require {test:?}"),
            Op::CallFunction(func) => format!("call {}", program.body(*func).name),
            Op::Intrinsic(builtin) | Op::Builtin(builtin, _) => program.catalog[*builtin].name.into(),
            Op::Control(control, _) => format!("{control:?}").to_lowercase(),
            Op::New(id) => format!("new {}", program.boxes[*id].name),
            Op::Static(id) | Op::LoadStatic(id) => format!("static {}", program.boxes[*id].name),
            Op::Make(shape) => format!("make {}", program.shape_name(shape)),
            Op::Test(ty) => format!("is {}:", self.ty(*ty)),
            Op::Expect(..) => "expect".into(),
            Op::Allocate(_) => "allocate".into(),
            Op::Construct { reuses, .. } => if *reuses { "construct.reusing" } else { "construct" }.into(),
            Op::Load(part) => format!("load .{}", key(part)),
            Op::Store { key: part, initializes } => {
                format!("{} .{}", if *initializes { "initialize" } else { "store" }, key(part))
            }
            Op::Call(clone, _) => format!("call {}", (self.clone_name)(*clone)),
            Op::Frame(clone) => format!("frame {}", (self.clone_name)(*clone)),
            Op::Leave { fails } => if *fails { "fail" } else { "return" }.into(),
            Op::Yield(_) => "yield".into(),
            Op::Dismantle(_) => "dismantle".into(),
            Op::LoopBegin(label) => format!("loop.begin {label}"),
            Op::LoopIter => "loop.iter".into(),
            Op::LoopBranch(signals) => {
                let arms: Vec<String> =
                    signals.iter().map(|signal| format!("{:?} {}", signal.kind, signal.target)).collect();
                format!("loop.branch {{ {} }}", arms.join(", "))
            }
            Op::LoopEnd => "loop.end".into(),
            Op::Signal(signal) => format!("signal {:?} {}", signal.kind, signal.target),
            other => {
                let text = format!("{other:?}");
                text[..1].to_lowercase() + &text[1..]
            }
        };
        if args.is_empty() { head } else { format!("{head} {args}") }
    }
}

fn name(body: &Body, var: Var) -> String {
    body.vars[var].name.map_or_else(|| var.to_string(), |name| format!("{name}.{}", var.as_u32()))
}

fn names(body: &Body, vars: &[Var]) -> String {
    vars.iter().map(|&var| name(body, var)).collect::<Vec<_>>().join(", ")
}
