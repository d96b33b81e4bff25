//! Expands branches, loops and handlers, leaving out what the types show to be unreachable.

use super::Fact;
use super::expand::Expander;
use meguru_abi::{BuiltinId, class};
use meguru_cir::ir::{BinaryOp, Emit, Label, Node, NodeId, Op, Operands, Seq, Var};
use meguru_cir::types::{Test, Type};

impl Expander<'_, '_> {
    pub fn control(&mut self, node: &Node, args: &[Var]) -> Option<()> {
        let regions = &node.regions;
        match &node.op {
            Op::If => {
                let condition = self.truthy(args.subject())?;
                self.choose(condition, |this, taken| this.seq(&regions[usize::from(!taken)]))
            }
            Op::Cases(tests) => {
                let mut rest = self.ty(args.subject());
                let mut arms = Vec::new();
                for (index, &test) in tests.iter().enumerate() {
                    let passing = self.facts().passing(rest, test);
                    rest = self.facts().types.subtract(rest, passing);
                    arms.push((passing, index));
                }
                arms.push((rest, tests.len()));
                self.switch(args.subject(), arms, |this, _, index| this.seq(&regions[index]))
            }
            Op::Block(label) => self.labelled(*label, |this| this.seq(&regions[0])),
            Op::Loop(label) => self.repeat(*label, |this| this.seq(&regions[0])),
            Op::For(label) => self.walk(*label, args.subject(), node.dst?, &regions[0]),
            Op::Contended => {
                if self.facts().holds(Fact::Tasks) {
                    let (region, _) = self.branch(|this| this.seq(&regions[0]));
                    self.push(Op::Contended, None, &[], vec![region]);
                }
                Some(())
            }
            Op::Scope if !self.facts().holds(Fact::Observing) => self.seq(&regions[0]),
            Op::Scope => {
                let holders: Vec<Var> = node.args.iter().map(|_| self.builder().body.new_var(Type::NEVER)).collect();
                self.holders.extend(node.args.iter().copied().zip(holders.iter().copied()));
                let (region, goes_on) = self.straight(|this| this.seq(&regions[0]));
                self.push(Op::Scope, None, &holders, vec![region]);
                goes_on.then_some(())
            }
            Op::Try | Op::Cleanup(_) => {
                let (body, body_goes_on) = self.branch(|this| this.seq(&regions[0]));
                let failure = node.dst.map(|_| self.builder().body.new_var(Type::FAILURE));
                let (handler, handler_goes_on) = self.branch(|this| {
                    if let Some((source, failure)) = node.dst.zip(failure) {
                        this.define(source, failure);
                    }
                    this.seq(&regions[1])
                });
                self.push(node.op.clone(), failure, &[], vec![body, handler]);
                (if failure.is_some() { body_goes_on || handler_goes_on } else { body_goes_on && handler_goes_on })
                    .then_some(())
            }
            Op::Exit(label) => self.exit(*label),
            op => {
                if let Op::Return = op {
                    let (id, ty) = (self.id, self.ty(args.subject()));
                    self.facts().flow(Fact::Result(id), ty);
                }
                self.act(op.clone(), args);
                None
            }
        }
    }

    pub fn exit(&mut self, label: Label) -> Option<()> {
        self.exited.insert(label);
        self.act(Op::Exit(label), &[]);
        None
    }

    /// Expands each way that the boolean can go.
    pub fn choose(&mut self, condition: Var, mut arm: impl FnMut(&mut Self, bool) -> Option<()>) -> Option<()> {
        if self.ty(condition) != Type::BOOL {
            return arm(self, self.ty(condition) == Type::TRUE);
        }
        // The evidence is stale if its subject has been narrowed since.
        let evidence = self
            .evidence
            .get(&condition)
            .copied()
            .filter(|evidence| self.current(evidence.subject) == evidence.subject);
        let learn = |this: &mut Self, taken: bool| {
            if let Some(evidence) = evidence {
                this.narrow(evidence.subject, if taken { evidence.if_true } else { evidence.if_false });
            }
        };
        let [(then, then_goes_on), (otherwise, otherwise_goes_on)] = [true, false].map(|taken| {
            self.branch(|this| {
                learn(this, taken);
                arm(this, taken)
            })
        });
        self.push(Op::If, None, &[condition], vec![then, otherwise]);
        if then_goes_on != otherwise_goes_on {
            learn(self, then_goes_on);
        }
        (then_goes_on || otherwise_goes_on).then_some(())
    }

    /// Expands `arm` for each part of the value's type. Only the last part may have unknown objects.
    pub fn switch<T>(
        &mut self,
        value: Var,
        mut arms: Vec<(Type, T)>,
        mut arm: impl FnMut(&mut Self, Var, T) -> Option<()>,
    ) -> Option<()> {
        arms.retain(|(ty, _)| !ty.is_never());
        let types: Vec<Type> = arms.iter().map(|(ty, _)| *ty).collect();
        let mut enter = |this: &mut Self, (ty, item): (Type, T)| {
            let narrowed = this.narrow(value, ty);
            arm(this, narrowed, item)
        };
        if arms.len() <= 1 {
            return enter(self, arms.pop()?);
        }
        let (regions, goes_on): (Vec<Seq>, Vec<bool>) =
            arms.into_iter().map(|item| self.branch(|this| enter(this, item))).unzip();
        let value = self.current(value);
        self.push(Op::Switch(types[..types.len() - 1].into()), None, &[value], regions);
        goes_on.contains(&true).then_some(())
    }

    /// Gives the value of whichever way `expand` takes. Each way hands its value to `Self::give`.
    pub fn merging(&mut self, expand: impl FnOnce(&mut Self, Var) -> Option<()>) -> Option<Var> {
        let result = self.builder().body.new_var(Type::NEVER);
        expand(self, result)?;
        let builder = self.builder();
        match builder.out.last().map(|&last| &builder.body.nodes[last]) {
            // There was only one way.
            Some(node) if node.dst == Some(result) => {
                let value = node.subject();
                builder.out.pop();
                Some(value)
            }
            _ => Some(result),
        }
    }

    pub fn give(&mut self, result: Var, value: Option<Var>) -> Option<()> {
        let (so_far, ty) = (self.ty(result), self.ty(value?));
        self.builder().body.vars[result].ty = self.facts().join(so_far, ty);
        self.set(result, Op::Copy, &[value?]);
        Some(())
    }

    pub fn select(&mut self, condition: Var, mut arm: impl FnMut(&mut Self, bool) -> Option<Var>) -> Option<Var> {
        self.merging(|this, result| {
            this.choose(condition, |this, taken| {
                let value = arm(this, taken);
                this.give(result, value)
            })
        })
    }

    pub fn dispatch<T>(
        &mut self,
        value: Var,
        arms: Vec<(Type, T)>,
        mut arm: impl FnMut(&mut Self, Var, T) -> Option<Var>,
    ) -> Option<Var> {
        self.merging(|this, result| {
            this.switch(value, arms, |this, narrowed, item| {
                let value = arm(this, narrowed, item);
                this.give(result, value)
            })
        })
    }

    /// Separates the values that pass the test from the others.
    pub fn split(
        &mut self,
        value: Var,
        test: Test,
        arm: impl FnMut(&mut Self, Var, bool) -> Option<Var>,
    ) -> Option<Var> {
        let (ty, passing) = (self.ty(self.current(value)), self.passing(value, test));
        let failing = self.facts().types.subtract(ty, passing);
        self.dispatch(value, vec![(passing, true), (failing, false)], arm)
    }

    pub fn labelled(&mut self, label: Label, expand: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let known = self.narrowings();
        let (region, goes_on) = self.straight(expand);
        if !self.exited.contains(label) {
            self.builder().out.extend(region);
            return goes_on.then_some(());
        }
        self.forget(known);
        self.push(Op::Block(label), None, &[], vec![region]);
        Some(())
    }

    fn repeat(&mut self, label: Label, turn: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let (region, _) = self.branch(turn);
        self.push(Op::Loop(label), None, &[], vec![region]);
        self.exited.contains(label).then_some(())
    }

    fn walk(&mut self, label: Label, walked: Var, item: Var, body: &[NodeId]) -> Option<()> {
        let mut arms = vec![(self.passing(walked, Test::Primitive(Type::STRING)), class::STRING)];
        let classes = [class::ARRAY, class::MAP_WALK, class::GENERATOR, class::CHANNEL];
        arms.extend(classes.map(|class| (self.passing(walked, Test::Native(class)), class)));
        let turn = |this: &mut Self, element: Option<Var>| {
            this.define(item, element?);
            this.seq(body)
        };
        if arms.iter().any(|&(ty, class)| class == class::GENERATOR && ty == self.ty(walked)) {
            let ty = self.elements(walked, class::GENERATOR);
            let element = self.builder().body.new_var(ty);
            let (region, _) = self.branch(|this| turn(this, (!ty.is_never()).then_some(element)));
            self.push(Op::Each(label), Some(element), &[walked], vec![region]);
            return Some(());
        }
        let position = self.builder().body.new_var(Type::INT);
        self.set(position, Op::Const(meguru_cir::ir::Literal::Int(0)), &[]);
        self.repeat(label, |this| {
            let element =
                this.dispatch(walked, arms, |this, walked, class| this.next_element(walked, class, position, label));
            turn(this, element)
        })
    }

    fn next_element(&mut self, walked: Var, class: u16, position: Var, done: Label) -> Option<Var> {
        let element = if class == class::ARRAY {
            let length = self.call_builtin(BuiltinId::ARRAY_LENGTH, &[walked])?;
            let more = self.typed(Op::Integer(BinaryOp::Lt), &[position, length], Type::BOOL);
            self.choose(more, |this, more| if more { Some(()) } else { this.exit(done) })?;
            let ty = Some(self.elements(walked, class)).filter(|ty| !ty.is_never())?;
            self.typed(Op::Element, &[walked, position], ty)
        } else {
            let next = match class {
                class::STRING => self.call_builtin(BuiltinId::STRING_CHAR_AT_BYTE, &[walked, position]),
                class::MAP_WALK => self.call_builtin(BuiltinId::MAP_WALK_KEY, &[walked, position]),
                class::GENERATOR => self.call_builtin(BuiltinId::GENERATOR_NEXT, &[walked]),
                _ => self.call_builtin(BuiltinId::CHANNEL_RECEIVE, &[walked]),
            }?;
            let ended = self.test(next, Test::Primitive(Type::END));
            self.choose(ended, |this, ended| if ended { this.exit(done) } else { Some(()) })?;
            self.current(next)
        };
        let step = match class {
            class::STRING => self.call_builtin(BuiltinId::STRING_BYTE_LENGTH, &[element])?,
            class::ARRAY | class::MAP_WALK => self.int(1),
            _ => return Some(element),
        };
        self.set(position, Op::Integer(BinaryOp::Add), &[position, step]);
        Some(element)
    }
}
