//! Failures, generators, tasks and continuations.

use super::*;

pub const FAILURES: Topic = Topic {
    types: &[],
    rules: &[
        (INT, 6, "$?risky ($int / ($int % 3))"),
        (INT, 1, "$?risky ($int % $int)"),
        (INT, 1, "$?risky (match $int & 3 { 0 => 1, 1 | 2 => $int })"),
        (DO, 6, "$?risky if $bool { throw $int }"),
        (DO, 2, "$?risky if $bool { throw $any }"),
        (DO, 4, "try {$tried} catch ($e) {\nreport($e)$do}"),
        (DO, 2, "try {$tried} catch (IntegerBox $e) {$do<e:int>} catch (TypeError $e) {\nreport($e)\n}"),
        (DO, 2, "try {$tried} catch ($e) {\nreport($e)\n} cleanup {$handler}"),
        (DO, 1, "try {$do} catch ($e) {$do throw $e\n}"),
        (DO, 3, "try {$do} cleanup {$handler}"),
        (DO, 2, "local $v = $SOME\ntry {$tried $v = $SOME\n} catch ($e) { report($e) }\nprint($v)"),
        (DO, 2, "fini {$handler}"),
        (DO, 1, "local $v = $int fini {$handler<v:int>}$fresh<v:int>"),
    ],
};

pub const GENERATORS: Topic = Topic {
    types: &[Type::Generator],
    rules: &[
        (GENERATOR, 2, "upto($int & 7)"),
        (GENERATOR, 2, "$?calls mapped($gen, $fn)"),
        (GENERATOR, 2, "taken($gen, $int & 3)"),
        (GENERATOR, 2, "noisy($gen)"),
        (INT, 2, "$?calls (match $&gen.next() { Some($v) => $v, None => $int })"),
        (DO, 12, "$?yields yield $int"),
        (DO, 3, "$?yields yield from $gen"),
        (DO, 1, "$?yields yield from $ints"),
        (DO, 4, "$?yields try {\nyield $int$do} cleanup {$handler}"),
        (DO, 3, "$?yields local $v = $SOME\ntry {\nyield $int\n$v = $SOME\n} cleanup { print($v) }"),
        (DO, 6, "$?calls for :$l $x in $gen {$loop<x:int>}"),
        (DO, 2, "$?calls local $g = $gen\nprint($g.next())$fresh<g:gen>"),
        (DO, 2, "$?calls print($&gen.next())"),
        (DO, 2, "$?calls $&gen.close()"),
    ],
};

pub const TASKS: Topic = Topic {
    types: &[],
    rules: &[
        (INT, 2, "$?waits later($int * 2)"),
        (INT, 4, "$?waits $?risky later($int)"),
        (DO, 4, "$?waits sleep(0)"),
        (
            DO,
            2,
            "$?waits local $v = $SOME\ntry {\nlater($int)$tried $v = $SOME\n} catch ($e) { report($e) }\nprint($v)",
        ),
        (
            DO,
            2,
            "$?waits local $v = $SOME, $n = $int
            nowait $f = later($n)
            try { await $f  $v = $SOME } catch ($e) { report($e) }
            print($v)",
        ),
        (
            DO,
            2,
            "$?waits task_scope {
            nowait $f = (fn() {$task sleep(0)$task return 1
            })()$scoped print(await $f)
            }",
        ),
        (
            DO,
            2,
            "$?waits task_scope {
            for $i in 0..2 {
            nowait $f = (fn() {
            sleep(0)$task<i:int>})()
            }$scoped}",
        ),
        (
            DO,
            2,
            "$?waits nowait $f = (fn() {
            try {
            sleep(0)$task} cleanup { print(\"left\") }
            return 2
            })()
            if $bool { sleep(0) }
            if $bool { $f.cancel() }
            try { print(await $f) } catch ($e) { report($e) }",
        ),
        (
            DO,
            2,
            "$?waits task_scope {
            local $c = new ChannelBox($int & 1), $a = $list
            nowait $f = (fn() {
            try { for $x in $a { send $c <- $x } } cleanup { $c.close() }
            })()
            for $x in $c {
            print($x)$twice<x:item>}
            }",
        ),
    ],
};

/// A continuation is resumed twice only at fixed places, since a `shift` in any loop would double the work per turn.
pub const CONTINUATIONS: Topic = Topic {
    types: &[],
    rules: &[
        (INT, 8, "$?shifts $?confined (shift $k { $k($int) + $int })"),
        (INT, 4, "$?shifts $?confined (shift $k { $k($int) })"),
        (INT, 2, "$?shifts $?confined (shift $k { $bool ? $k(1) : 0 })"),
        (INT, 2, "$?shifts $?confined (shift $k {$handler $k($int)\n})"),
        (INT, 1, "$?shifts $?confined (shift $k { $bool ? $k($int) : $k($int) })"),
        (INT, 1, "$?shifts $?confined (shift $k { $k(relay($int)) })"),
        (INT, 6, "$?shifts ask($int)"),
        (INT, 6, "$?shifts relay($int)"),
        (INT, 2, "$?shifts vet($int)"),
        (INT, 1, "$?waits $?confined (resetn { relay($int) + either(1, $int) * relay(2) })"),
        (INT, 1, "$?waits $?confined (reset :$t { 1 + reset { 2 * shift :$t $k { $k(relay($int)) } } })"),
        (INT, 1, "$?waits $?confined (reset { $int + shift $k { $k($int) * 2 } })"),
        (INT, 1, "$?waits $?confined (resetn { either($int, $int) * either(1, $int) })"),
        (INT, 1, "$?waits $?confined (reset :$t { 1 + reset { 2 + shift :$t $k { $bool ? $k($int) : 5 } } })"),
        (DO, 6, "$?shifts print(ask($int))"),
        (DO, 4, "$?shifts tell($int)"),
        (
            DO,
            2,
            "$?shifts local $v = $SOME\ntry {\nvet($int)\n$v = $SOME\n} catch ($e) { report($e) } cleanup { print($v) }",
        ),
        (DO, 4, "$?waits $?confined print(reset {$delimited $int\n})"),
        (
            DO,
            2,
            "$?waits $?confined print(resetn {
            local $s = $str + \"!\", $v = shift $k { $k($int) + $k($int) }
            $s += $v
            if $v != 3 {$twice<v:int,s:str>}
            $s.length()
            })",
        ),
        (
            DO,
            1,
            "$?waits $?confined print(resetn {
            local $t = 0
            for $i in 0..2 {
            $t += either($i, $int)$twice<t:int>}
            $t
            })",
        ),
        (
            DO,
            1,
            "$?waits local $s = null
            print(reset {
            fini { print(\"unwound\") }
            1 + shift $k { $s = $k  0 }
            })
            if $bool { print($s($int)) }
            $s = null",
        ),
    ],
};
