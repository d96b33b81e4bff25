//! Continuations, worlds, and the jumps and suspensions that may not cross a boundary.

reported! {
    answers_differ: r#"
        print(reset { 10 * shift k { "text" } })
        print(reset :outer { reset { shift :outer k { 1 } }  shift k { 1.5 } })
    "#,
    second_call_of_continuation: r#"
        print(reset { 10 * shift k { k(1) + k(2) } })
        print(reset { shift k { local again = k  k(1)  if true { print(1) }  again(2) } })
    "#,
    handler_captured_under_resetn: r#"
        resetn { fini { print(1) }  shift k { k(1) } }
        resetn { task_scope { shift k { k(1) } } }
    "#,
    unsendable_message: r#"
        enum Job { Run { source } }
        function numbers() { yield 1 }
        local worker = world(fn(inbox) { return 0 })
        send worker <- { id: 1, reply: (2, new ChannelBox(1)) }
        send worker <- Job::Run { source: numbers() }
        send worker <- weak worker
    "#,
    unsendable_capture: r#"
        nowait answer = 42
        local pair = (1, answer)
        world(fn(inbox) { print(pair) })
    "#,
    unsendable_result: r#"
        function serve(inbox) { return new ChannelBox(1) }
        world(serve)
        world(fn(inbox) { return Some(serve(inbox)) })
    "#,
    leaving_a_handler: r#"
        function f(x) {
          loop { fini { break } }
          fini { return 1 }
          fini { x? }
        }
    "#,
    suspending_a_handler: r#"
        function f(x) {
          fini { yield 1 }
          fini { await x }
          fini { shift k { 1 } }
        }
    "#,
    leaving_a_block_value: r#"
        function f() {
          loop { print({ if true { continue }  1 }) }
          print({ if true { return 1 }  2 })
        }
    "#,
    jump_without_loop: r#"
        break
        loop { continue :outer }
    "#,
    misplaced_yield: r#"
        yield 1
        function f() {
          task_scope { yield 2 }
          reset { yield 3 }
        }
    "#,
}
