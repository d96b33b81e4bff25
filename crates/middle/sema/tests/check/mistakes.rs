//! Programs that would run, and give a wrong result in silence.

reported! {
    uncalled_method_of_unknown_value: r#"
        function empty(x) { return x.length == 0 }
        function more(x) { if x.isEmpty { return 0 }  return x.length + 1 }
        print(empty([]) + more([]))
    "#,
    misspelt_fields: r#"
        box Person { name  age  birth(name) { me.name = name } }
        function greet(p) { return p.nmae }
        local p = new Person("kim")
        p.naem = "lee"
        print(p.name + p.nme + p.age)
    "#,
    comparisons_that_types_decide: r#"
        function test(m, text, items) {
          print(m["k"] == None)
          print(text.parseInteger() == 12)
          print(text.parseInteger() != null)
          print(items == [1, 2])
          print(text.trim() == 1)
        }
        test(%{}, "", [])
    "#,
    dropped_values: r#"
        function square(x) { x * x }
        function count(x) {
          --x
          x == 1
        }
    "#,
    negation_before_comparison: r#"
        function f(x) { return not x == 2 }
    "#,
    strings_of_other_languages: r#"
        function f(total) { print("\x89PNG")  print("sum: {total}") }
    "#,
    unknown_method_of_a_result: r#"
        function f(line) { return line.split(",").lenght() }
        print(f("a").toString() + [1].map(fn(x) { x }).append(2))
    "#,
    catching_an_unknown_name: r#"
        try { print(1) } catch (IOError e) { } catch (KeyError e) { } catch (Exception e) { }
    "#,
    operators_of_other_languages: r#"
        local items = [1]
        if items { }
        print(items + [2])
        print("-" * 3)
        function f(x) { return 1 < x < 3 }
    "#,
}
