//! Loads and stores, with what is known of their addresses and their values.

use super::function::Writer;
use super::kinds::Kind;
use meguru_abi::{header, world};
use meguru_mir::ir::{Access, Const, Places, Value};

const STACK_POINTER: &str = if cfg!(target_arch = "x86_64") { "rsp" } else { "sp" };
/// No array is longer than memory is large.
const LENGTH_LIMIT: u64 = 1 << 56;

impl Writer<'_, '_> {
    pub fn address(&mut self, base: Value, offset: Value, result: Value) -> String {
        let bounds = if self.dereferenced.contains(result) { " inbounds" } else { "" };
        format!("getelementptr{bounds} i8, {}, {}", self.typed(base, Kind::Pointer), self.typed(offset, Kind::Int))
    }

    fn place(&mut self, address: Value, access: Access) -> String {
        let mut pointer = self.operand(address, Kind::Pointer);
        if access.offset != 0 {
            pointer = self.compute(format_args!("getelementptr i8, ptr {pointer}, i64 {}", access.offset));
        }
        format!("ptr {pointer}, align {}", access.bytes)
    }

    fn alias_tag(&mut self, places: Places) -> String {
        format!(", !tbaa {}", self.module.alias_tags.tag(places, &mut self.module.metadata))
    }

    pub fn load(&mut self, address: Value, access: Access, result: Value) -> String {
        // The class lasts only until the cell is freed, which writes over the header.
        let is_in_header = access.places == Places::IMMUTABLE && access.offset < header::SIZE;
        let places = if is_in_header { Places::VOLATILE } else { access.places };
        let (place, tag) = (self.place(address, access), self.alias_tag(places));
        if access.bytes < 8 {
            let bits = 8 * access.bytes;
            let narrow = self.compute(format_args!("load i{bits}, {place}{tag}"));
            return format!("zext i{bits} {narrow} to i64");
        }
        let fact = match self.kinds[result] {
            Kind::Int if access.is_length => format!(", !range !{{i64 0, i64 {LENGTH_LIMIT}}}"),
            Kind::Pointer if self.dereferenced.contains(result) => ", !nonnull !{}".into(),
            _ => String::new(),
        };
        format!("load {}, {place}{tag}{fact}", self.kinds[result])
    }

    /// Places tell apart the parts of live objects, but a cell holds one object after another. So no access may move past
    /// the store of a new header, and what fills in a new object may alias anything.
    pub fn store(&mut self, address: Value, access: Access, value: Value) {
        let is_world = self.function.values[address].constant == Some(Const::World);
        let is_raw = access.places == Places::VOLATILE && access.bytes == 8 && !is_world;
        let is_new_header = is_raw && access.offset == 0 && self.function.bits(value).is_some();
        if is_new_header && self.slots[address].is_none() {
            self.write(r#"fence syncscope("singlethread") seq_cst"#);
        }
        let fills_in = is_new_header || is_raw && access.offset != 0 || access.places == Places::IMMUTABLE;
        let tag = if fills_in { String::new() } else { self.alias_tag(access.places) };
        let (place, kind) = (self.place(address, access), self.kinds[value]);
        let mut stored = self.typed(value, if kind == Kind::Condition || access.bytes < 8 { Kind::Int } else { kind });
        if access.bytes < 8 {
            let bits = 8 * access.bytes;
            stored = format!("i{bits} {}", self.compute(format_args!("trunc {stored} to i{bits}")));
        }
        self.write(format_args!("store {stored}, {place}{tag}"));
    }

    pub fn is_stack_exhausted(&mut self) -> String {
        let pointer =
            self.compute(format_args!(r#"call i64 @llvm.read_register.i64(metadata !{{!"{STACK_POINTER}"}})"#));
        let place = self.compute(format_args!("getelementptr i8, ptr %world, i64 {}", world::STACK_LIMIT));
        let limit = self.compute(format_args!("load i64, ptr {place}, align 8"));
        format!("icmp ult i64 {pointer}, {limit}")
    }
}
