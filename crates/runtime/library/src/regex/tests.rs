use super::*;
use crate::tests::{in_world, outcome};

#[test]
fn regular_expressions_give_groups_and_positions_in_code_points() {
    in_world(|world| {
        let text = |text| Str::new(world, text);
        let pattern = regex_new(world, &text("(a)(b)?")).unwrap();
        assert_eq!(outcome(world, Ok(regex_all_groups(world, &pattern, &text("éab a")))), "[[ab, a, b], [a, a, null]]");
        assert_eq!(outcome(world, Ok(regex_groups(world, &pattern, &text("éa")))), "[a, a, null]");
        assert_eq!(regex_index_in(world, &pattern, &text("ééa")), 2);
        assert!(outcome(world, regex_new(world, &text("("))).starts_with("ValueError: regex parse error"));
    });
}
