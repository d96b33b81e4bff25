//! Programs in which nothing is certain to go wrong, though something looks like it.

macro_rules! accepted {
    ($($name:ident: $source:literal,)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(crate::messages($source), "");
        }
    )*};
}

accepted! {
    keys_named_like_methods_and_fields: r#"
        box Song { title = "a" }
        function longer(song) { return song.length + 1 + song.titles }
        print(longer(Json.parse(env.get("SONG"))) + new Song().title)
    "#,
    own_methods_named_like_built_ins: r#"
        box Rope { split(at) { return me }  knot() { } }
        function tie(rope) { rope.split(1).knot() }
        tie(new Rope())
    "#,
    none_that_is_stored: r#"
        function missing(m) { return m["k"] == None }
        print(missing(%{"k" => "a".parseInteger()}))
    "#,
    deliberate_strings_and_operators: r#"
        function f(name, a, b) {
          try { a / b } catch (e) { }
          print(("Hi {name}".replace("{name}", name), "\\x89", f"{{a}}", (not a) == b, !a == !b))
        }
    "#,
    null_and_children_fit: r#"
        box Shape { }
        box Circle from Shape { radius: IntegerBox }
        function f(shape: Shape, c) {
          local circle: Circle = shape
          local none: StringBox = c ? 1 : null
          local radius: IntegerBox = circle?.radius
          circle.radius = null
        }
        f(new Circle(), true)
    "#,
    uncertain_values: r#"
        box Bag { item = "a" }
        function same(x) { return x }
        local changed = "a"
        changed = "b"
        local a: IntegerBox = changed, b: IntegerBox = same("a"), c: IntegerBox = ["a"][0]
        local d: IntegerBox = new Bag().item, e: StringBox = "a".length(), f: StringBox = reset { 1 }
    "#,
    overriding_methods: r#"
        box Base { take(x: IntegerBox) { return 1 }  run() { local s: StringBox = me.take("a")  me.step() } }
        box Child from Base { take(x: StringBox) { return "a" }  step() { } }
    "#,
    fields_that_hold_functions: r#"
        box Button { }
        local button = new Button()
        button.click = fn() { 1 }
        button.setField("hover", button.click)
        button.click()  button.hover()  button.toString()  button.fini()
        local record = { run: fn() { 1 } }
        record.run()
        print(%{"run" => record.run}.run())
    "#,
    methods_as_values: r#"
        box Pen { draw() { } }
        local length = [1].length, sizes = %{"size" => 1}
        print(length() + sizes.size)
        print(new Pen().draw != null)
    "#,
    comparators: r#"
        box Shelf { sort(before) { } }
        new Shelf().sort(fn(a, b) { a < b })
        local numbers = [2, 1]
        numbers.sort(fn(a, b) { a < b ? -1 : 1 })
    "#,
    statements_that_call_main: r#"
        function main() { }
        main()
    "#,
    weak_fields: r#"
        box Node { weak parent: Node }
        function link(other) { local n = new Node()  n.parent = weak n  n.parent = null  n.parent = other }
    "#,
    answers_that_agree: r#"
        box Shape { }
        box Circle from Shape { }
        box Square from Shape { }
        reset { shift k { None }  shift k { null }  Some(1) }
        reset { shift k { new Circle() }  new Square() }
        reset { shift k { true }  false }
        reset { local later = fn() { shift k { "text" } }  1 }
        reset { reset { shift k { "text" } }  1 }
    "#,
    continuations_called_once_or_perhaps_twice: r#"
        function f(c) {
          reset { shift k { c ? k(1) : k(2) } }
          reset { shift k { if c { k(1) }  k(2) } }
          reset { shift k { k(1) && k(2) } }
          reset { shift k { k(1)  if c { k(2) } } }
          reset { shift k { for i in 0..c { k(i) } } }
          resetn { shift k { k(1) + k(2) } }
          return shift k { k(1) + k(2) }
        }
    "#,
    handlers_outside_the_capture: r#"
        fini { }
        resetn { { fini { } }  shift k { fini { }  k(1) } }
        resetn { reset { fini { }  shift k { k(1) } } }
    "#,
    messages_that_may_cross: r#"
        function f(target, c) {
          local worker = world(fn(inbox) { return inbox }), channel = new ChannelBox(1)
          send channel <- channel
          send target <- channel
          send worker <- [channel]
          send worker <- (c ? channel : null)
          local message = { reply: channel }
          send worker <- { message | reply: worker }
        }
    "#,
}

#[test]
fn code_that_a_test_guards_gets_no_warning() {
    assert_eq!(crate::messages("local m = null\nif m != null && m.get(1) { }\nif m == null { return }\nm.size()"), "");
    assert_eq!(
        crate::messages("local n = 1\nif isType(n, 'StringBox') { n.trim() }\nif !n.is('IntegerBox') { n.trim() }"),
        ""
    );
    assert_eq!(crate::messages("local n = 1\nmatch n { StringBox() => n.trim(), _ => 0 }"), "");
}

#[test]
fn a_computed_field_may_hold_any_method() {
    assert_eq!(crate::messages("box B { }\nlocal b = new B()\nb.setField('r' + 'un', fn() { })\nb.run()"), "");
}
