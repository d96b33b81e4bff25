//! Annotations, and the failures that are certain without them.

reported! {
    mismatch_in_local: r#"
        local count: IntegerBox = 1
        count = "many"
        local ratio: FloatBox = 1
    "#,
    mismatch_in_captured_local: r#"
        local count: IntegerBox = 1
        local reset_count = fn() { count = "none" }
        local text: StringBox = count
    "#,
    mismatch_in_argument: r#"
        function repeat(text: StringBox, times: IntegerBox) { }
        box Meter { birth(level: IntegerBox) { }  add(step: IntegerBox) { } }
        repeat("a", "2")
        new Meter(true).add(1.5)
        local half = fn(n: IntegerBox) { n / 2 }
        half([])
    "#,
    mismatch_in_result: r#"
        function label(n): StringBox {
          if n < 0 { return n - 1 }
          return "fine"
        }
    "#,
    mismatch_in_field: r#"
        box Meter {
          level: IntegerBox = "low"
          clear() { me.level = false }
        }
        global limit: IntegerBox = 1.5
    "#,
    mismatch_in_payload: r#"
        enum Token { Word(StringBox), Span { lo: IntegerBox } }
        print(Token::Word(1))
        print(Token::Span { lo: "a" })
    "#,
    mismatch_through_results: r#"
        static box Names { first() { return me.last() }  last() { return spell(3) } }
        function spell(n) { if n == 0 { return "" }  return "a" + spell(n - 1) }
        local n: IntegerBox = Names.first()
    "#,
    mismatch_between_annotations: r#"
        box Shape { }
        box Circle from Shape { }
        box Pen { }
        function draw(pen: Pen) { }
        function f(shape: Shape) { draw(shape) }
    "#,
    mismatch_does_not_cascade: r#"
        local n: IntegerBox = "one"
        local m: IntegerBox = n + 1
        local s: StringBox = (1 + true) * missing + ""
    "#,
    strong_value_in_weak_field: r#"
        box Child { weak parent }
        box Parent { birth() { new Child().parent = me } }
    "#,
    failing_operators: r#"
        print(1 + true)
        print(-"a")
        print(1.5 << 2)
        print(7 % 0)
    "#,
    failing_conditions: r#"
        function nothing() { }
        if nothing() { }
        loop (true && []) { }
    "#,
    failing_calls: r#"
        local n = 1
        n()
        local f = fn(a) { a }
        f(1, 2)
    "#,
    missing_methods: r#"
        box Counter { increment() { } }
        local counter = new Counter()
        counter.incrment()
        counter.increment(2)
        print("a".lenght())
        null.size()
    "#,
    failing_fields: r#"
        box Safe { private { code }  size: IntegerBox => 1 }
        local safe = new Safe()
        print(safe.code)
        safe.size = 2
        local point = { left: 1 }
        print(point.lefd)
        point.left = 2
        print(null.left)
    "#,
    failing_operands: r#"
        print("abc"[0])
        print([1].0)
        print({ 1 | x: 2 })
        for x in 5 { }
        for i in 0.."9" { }
        print(await 1)
        send 1 <- 2
    "#,
}
