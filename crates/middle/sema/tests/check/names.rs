//! Names, declarations and patterns.

reported! {
    unknown_names: r#"
        function greet(name) { total = 1  print(nme)  gret(name) }
        box Point { x  show() { print(x) } }
    "#,
    unknown_names_that_only_throw: r#"
        box Point { }
        print(new Piont())
        Util.run()
        try { } catch (TypeErorr e) { }
    "#,
    no_such_arity: r#"
        function twice(n) { }
        box Point { static origin() { } }
        box Pixel from Point { show() { from Point.show() } }
        twice()
        Point.origin(1)
        new Point(1, 2)
    "#,
    undeclared_type: r#"
        function f(x: Widget) { }
    "#,
    declared_twice: r#"
        local a = 1
        local a = 2
        enum Side { Left, Left }
        print({ x: 1, x: 2 })
    "#,
    outside_a_box: r#"
        box Base { m() { } }
        print(me)
        function f() { from Base.m() }
    "#,
    wrong_parents: r#"
        box Circle from Shape { }
        box Ring from Ring { }
    "#,
    wrong_variants: r#"
        enum Token { Word(StringBox), Span { lo, hi } }
        print(Tokens::Word("a"))
        print(Token::Wort("a"))
        print(Token::Word())
        print(Token::Span { lo: 1 })
    "#,
    wrong_patterns: r#"
        enum Token { Word(StringBox), Span { lo, hi } }
        function f(t) {
          return match t {
            Word(a, b) => 1
            Span { mid } => 2
            Wort(a) => 3
            IntegerBox => 4
            (a, 1) | (1, b) => 5
          }
        }
    "#,
    match_misses_a_case: r#"
        enum Tree { Leaf, Node(Tree, IntegerBox, Tree) }
        function top(t) { return match t { Leaf => 0, Node(Leaf, v, _) => v } }
    "#,
    arm_never_taken: r#"
        function f(n) { return match n { 1 | 2 => "few", 2 => "two", _ => "many" } }
    "#,
}
