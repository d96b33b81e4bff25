//! Lowers continuations, step functions and branches.

use super::builder::Lowerer;
use super::tables::{Tables, components};
use meguru_abi::image::Site;
use meguru_cir::ir::{Label, Node, NodeId, Op, Var};
use meguru_mir::build::Build;
use meguru_mir::ir::{Barrier, Block, FuncRef, Function, Ty, Values};
use meguru_passes::module::Module;

const LARGEST_WITH_FAST_PATHS: usize = 10_000;

pub fn lower_body(module: &Module, tables: &Tables, id: FuncRef) -> (Function, Vec<Site>) {
    let (source, body) = tables.source(module, id);
    let signature = tables.signatures[id].clone();
    let name = module.name(source.id) + if signature.resumes { ".resume" } else { "" };
    let is_hot = module.options.optimize && (source.summary.is_hot || !source.loops.is_empty());
    let (variables, history, labels, sites, site_numbers) = Default::default();
    let mut lowerer = Lowerer {
        module,
        tables,
        source,
        body,
        id,
        function: Function::new(name, body.span, signature, is_hot),
        block: Function::ENTRY,
        span: body.span,
        origin: None,
        uses: body.use_counts(),
        variables,
        history,
        labels,
        long_literals: Default::default(),
        wants_fast_paths: is_hot && source.summary.is_hot && body.size(&body.root) <= LARGEST_WITH_FAST_PATHS,
        caught: None,
        sites,
        site_numbers,
    };
    body.walk(|_, node| {
        if let Op::Entry(label) = node.op {
            lowerer.declare(label, &node.args);
        }
    });
    let params = lowerer.enter(Function::ENTRY);
    lowerer.receive(&body.params, &params);
    lowerer.seq(&body.root);
    (lowerer.function, lowerer.sites)
}

impl<'m> Lowerer<'m> {
    fn declare(&mut self, label: Label, params: &'m [Var]) {
        let types: Vec<Ty> = params.iter().flat_map(|&param| components(self.ty(param).repr())).copied().collect();
        self.labels[label] = Some((self.new_block(&types, false), params));
    }

    fn label(&self, label: Label) -> (Block, &'m [Var]) {
        self.labels[label].expect("a continuation is declared before the jumps to it")
    }

    fn jump_to(&mut self, label: Label, args: &[Var]) {
        let values: Values = args.iter().flat_map(|&arg| self.get(arg).values).collect();
        for &arg in args.iter().filter(|&&arg| !self.body.vars[arg].borrowed) {
            self.note_given(arg);
        }
        self.jump(self.label(label).0, &values);
    }

    fn arrive(&mut self, label: Label) {
        let (block, params) = self.label(label);
        let values = self.enter(block);
        self.receive(params, &values);
    }

    /// Lowers a region that control does not come back from, and returns the variables to what they were.
    pub fn aside(&mut self, region: &'m [NodeId]) {
        let (mark, span, origin) = (self.history.len(), self.span, self.origin);
        self.seq(region);
        for (var, values) in self.history.drain(mark..).rev() {
            self.variables[var] = values;
        }
        (self.span, self.origin) = (span, origin);
    }

    fn seq(&mut self, seq: &'m [NodeId]) {
        let body = self.body;
        let mut nodes = seq.iter().map(|&id| &body.nodes[id]).peekable();
        while let Some(node) = nodes.next() {
            (self.span, self.origin) = (node.span, node.origin);
            let is_only_branched_on = |next: &&Node| {
                matches!(next.op, Op::If) && node.dst == Some(next.subject()) && self.uses[next.subject()] == 1
            };
            match &node.op {
                Op::Test(ty) if let Some(branch) = nodes.next_if(is_only_branched_on) => {
                    self.branches(branch, |this, arms| this.switch_on_type(node.subject(), &[*ty], arms));
                }
                Op::Switch(types) => self.branches(node, |this, arms| this.switch_on_type(node.subject(), types, arms)),
                Op::If => self.branches(node, |this, arms| {
                    let condition = this.bits(node.subject());
                    this.branch(condition, arms[0], arms[1]);
                }),
                Op::Join(label) => {
                    self.declare(*label, &node.args);
                    self.aside(&node.regions[0]);
                    self.arrive(*label);
                }
                Op::Step(label) => {
                    self.declare(*label, &node.args);
                    self.jump_to(*label, &node.args);
                    self.arrive(*label);
                    let outer = self.wants_fast_paths;
                    self.wants_fast_paths =
                        outer || self.function.is_hot && body.size(&node.regions[0]) <= LARGEST_WITH_FAST_PATHS;
                    self.seq(&node.regions[0]);
                    self.wants_fast_paths = outer;
                }
                Op::Jump(label) => self.jump_to(*label, &node.args),
                Op::Entry(label) => {
                    self.jump_to(*label, &node.args);
                    self.arrive(*label);
                }
                Op::Dispatch(entries) => self.dispatch(node.subject(), entries),
                _ => self.operation(node),
            }
        }
    }

    /// At most one branch goes on, and it is lowered last.
    fn branches(&mut self, node: &'m Node, choose: impl FnOnce(&mut Self, &[Block])) {
        let body = self.body;
        let module = self.module;
        let is_rare = |id: &NodeId| match body.nodes[*id].op {
            Op::Call(callee, _) => module.is_rare(callee),
            ref op => matches!(op, Op::Failure(_)),
        };
        let arms: Vec<Block> =
            node.regions.iter().map(|region| self.new_block(&[], region.iter().any(is_rare))).collect();
        choose(self, &arms);
        let open = node.regions.iter().position(|region| self.goes_on(region));
        for (index, (region, &arm)) in node.regions.iter().zip(&arms).enumerate() {
            if Some(index) != open {
                self.enter(arm);
                self.aside(region);
            }
        }
        if let Some(open) = open {
            self.enter(arms[open]);
            self.seq(&node.regions[open]);
        }
    }

    fn goes_on(&self, region: &[NodeId]) -> bool {
        region.last().map(|&last| &self.body.nodes[last]).is_none_or(|last| match last.op {
            Op::If | Op::Switch(_) => last.regions.iter().any(|region| self.goes_on(region)),
            ref op => !op.diverges(),
        })
    }

    /// On the way to a resumption only the state has a value.
    fn dispatch(&mut self, state: Var, entries: &[(std::ops::Range<u32>, Label)]) {
        let (value, origin, running) = (self.bits(state), self.block, self.new_block(&[], false));
        let mut cases = Vec::new();
        for (states, label) in entries {
            let way = self.new_block(&[], false);
            cases.extend(states.clone().map(|state| (u64::from(state), way)));
            self.enter(way);
            self.note(Barrier::Reset, &[]);
            let (entry, params) = self.label(*label);
            let args: Values = params
                .iter()
                .flat_map(
                    |&param| if param == state { self.get(state) } else { self.zero(self.ty(param).repr()) }.values,
                )
                .collect();
            self.jump(entry, &args);
        }
        self.enter(origin);
        self.switch(value, cases, running);
        self.enter(running);
    }
}
