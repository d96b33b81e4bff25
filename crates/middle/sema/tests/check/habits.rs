//! What people bring along from JavaScript, Python and Rust.

reported! {
    names_of_other_languages: r#"
        print(math.sqrt(2))
        print(len([True]))
        print(abs(-1))
        print(new Set())
    "#,
    words_of_other_languages: r#"
        function pairs() { local sent = yield 1 }
        function sign(n) { if n < 0 { } elif(n > 0) { } }
        class Point { constructor(x) { this.x = x } }
    "#,
    methods_of_other_languages: r#"
        print([1].append(2))
        print("a".includes("b"))
        print(new SetBox().contains(1))
    "#,
    instance_members_on_a_box: r#"
        box Point { x  static origin() { } }
        print(RandomBox.seed(4))
        print(Point.x)
        print(Point.new())
        print(Point.orign())
    "#,
    variants_without_their_enum: r#"
        enum L { Nil, Cons(IntegerBox, L) }
        print(Cons(1, L.Nil))
        print(Nil)
    "#,
    variables_out_of_reach: r#"
        local N = 5
        function limit() { return N }
        local count = fn(n) { n < 1 ? 0 : count(n - 1) }
        box Bag { items  clear() { items = [] }  add(x) { items.push(x) } }
    "#,
    instances_made_wrongly: r#"
        box A { }
        box B { constructor(x) { } }
        print(A())
        print(A::new())
        print(new B(1))
    "#,
    errors_made_by_the_program: r#"
        function a() { throw new ErrorBox("bad") }
        function b() { throw new Error("bad") }
        function c() { throw ValueError("bad") }
    "#,
    calls_without_parentheses: r#"
        local a = [1]
        for i in 0..a.length { }
        if a.length == 0 { print(a.pop) }
        print "done"
    "#,
    walking_a_box_without_next: r#"
        box Bag { }
        box Shelf { values() { return [] } }
        for x in new Shelf() { }
        for x in new Bag() { }
    "#,
    boolean_comparator: r#"
        function order(xs) { xs.sort(fn(a, b) { a < b }) }
    "#,
    main_beside_statements: r#"
        function main() { }
        print(1)
    "#,
    statements_beside_box_main: r#"
        static box Main { main() { } }
        print(1)
    "#,
}
