use super::*;
use crate::tests::{in_world, outcome};
use meguru_core::{Array, World};

fn reformat(world: &World, source: &str, indent: i64) -> String {
    let written = json_parse(world, &Str::new(world, source), &json_shapes(world))
        .and_then(|value| json_stringify(world, &value, indent));
    outcome(world, written)
}

#[test]
fn json_is_read_and_written() {
    in_world(|world| {
        let source = "\u{FEFF}{\"b\": [1, 2.0, \"é\\n\", null],\r\n \"10\": {}, \"a long name\": true}";
        assert_eq!(reformat(world, source, 0), r#"{"b":[1,2.0,"é\n",null],"10":{},"a long name":true}"#);
        assert_eq!(reformat(world, r#"{"a":[1,[]]}"#, 1), "{\n \"a\": [\n  1,\n  []\n ]\n}");
    });
}

#[test]
fn invalid_json_says_where() {
    // The deepest nesting needs the headroom that a world's stack has.
    let thread = std::thread::Builder::new().stack_size(16 << 20);
    thread.spawn(refuse_invalid_json).unwrap().join().unwrap();
}

fn refuse_invalid_json() {
    in_world(|world| {
        let message = reformat(world, "{\"a long name\": [\n\"é\", ?]}", 0);
        assert_eq!(message, "ValueError: invalid JSON at line 2, column 6: expected value");
        for source in ["", "[1] 2", "[[1],]", "{\"a\":[1", &"[".repeat(100_000)] {
            assert!(reformat(world, source, 0).starts_with("ValueError: invalid JSON at line 1"));
        }
    });
}

#[test]
fn deep_values_are_written_and_cyclic_ones_refused() {
    in_world(|world| {
        let innermost = Array::create(world);
        let outermost = (0..100_000).fold(innermost.clone().into(), |inner, _| {
            let outer = Array::create(world);
            outer.push(world, inner);
            Value::from(outer)
        });
        innermost.push(world, outermost.clone());
        let refused = json_stringify(world, &outermost, 0);
        assert!(outcome(world, refused).contains("contains itself"));
        innermost.pop();
        let written = json_stringify(world, &outermost, 0);
        assert_eq!(outcome(world, written).len(), 200_002);
    });
}
