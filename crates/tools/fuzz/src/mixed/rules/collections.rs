//! Arrays and maps.

use super::*;

pub const ARRAYS: Topic = Topic {
    types: &[Type::Ints, Type::Ints],
    rules: &[
        (INTS, 3, "[$int, $int, $int]"),
        (INTS, 1, "$ints.slice($index, $int)"),
        (INTS, 1, "($bool ? $ints : $ints)"),
        (INT, 4, "($ints[$index] ?? $int)"),
        (INT, 3, "$?risky ($ints[$index] + 1)"),
        (INT, 2, "$ints.length()"),
        (INT, 1, "($ints.pop() ?? 0)"),
        (INT, 1, "$ints.indexOf($int)"),
        (INT, 1, "(match $ints { [] => 0, [$x] => $x, [$x, ..$r] => $int<x:int,r:ints> })"),
        (DO, 4, "if $&ints.length() < 8 { $&ints.push($int) }"),
        (DO, 3, "if $&ints.length() > 3 { $&ints[$int & 3] = $int }"),
        (DO, 2, "$?risky $&ints[$int % 8] = $int"),
        (DO, 1, "print($&ints.remove($index))"),
        (DO, 1, "$&ints.sort()"),
        (DO, 1, "$&ints.reverse()"),
        (DO, 3, "for :$l $x in $ints {$loop<x:int>}"),
        (DO, 3, "local $a = $ints\nfor :$l $i in 0..$a.length() {$loop<i:int,a:ints>print($a[$i])\n}"),
        (DO, 2, "local $a = $ints\nfor $i in 1..$a.length() { $a[$i] += $a[$i - 1] }\nprint($a)$fresh<a:ints>"),
    ],
};

/// Counted loops over an array, whose indexes may leave it and whose bodies may change its length.
pub const SWEEPS: Topic = Topic {
    types: &[Type::Ints, Type::Ints],
    rules: &[
        (INT, 6, "($&ints[$index] ?? 0)"),
        (INT, 4, "$?risky ($&ints[$index] * 2)"),
        (INT, 1, "$&ARRAY.length()"),
        (BOOL, 2, "($&ARRAY[$index] == $&ARRAY[$index])"),
        (BOOL, 2, "$?risky ($&ARRAY[$index] < $&ARRAY[$index])"),
        (DO, 6, "print($&ARRAY[$index])"),
        (DO, 3, "$=ELEMENT += $&ARRAY[$index] ?? 0"),
        (DO, 3, "$?risky $=ELEMENT += $&ARRAY[$index]"),
        (DO, 3, "$?risky $&ARRAY[$index] += $ELEMENT"),
        (DO, 2, "$?risky if $&ARRAY.length() < 8 { $&ARRAY[$index] = $ELEMENT }"),
        (DO, 2, "if $&int >= 0 && $&int < $&ARRAY.length() { $&ARRAY[$&int] = $ELEMENT }"),
        (DO, 1, "if $&int + 1 < $&ARRAY.length() { print($&ARRAY[$&int + 1]) }"),
        (DO, 2, "if $&ARRAY.length() < 8 { $&ARRAY.push($ELEMENT) }"),
        (DO, 1, "if $&ARRAY.length() < 8 { $&ARRAY.insert(0, $ELEMENT) }"),
        (DO, 2, "if $bool { $&ARRAY.pop() }"),
        (DO, 1, "if $bool { shorten($&ARRAY) }"),
        (DO, 1, "if $bool { $&ARRAY.clear() }"),
        (DO, 6, "local $a = $ARRAY\ntry {\nfor :$l $i in 0..$a.length() {$probe<i:int,a:ARRAY>}\n} catch ($e) { report($e) }\nprint($a)"),
        (DO, 4, "local $a = $ARRAY\nfor :$l $i in 0..$a.length() {$sweep<i:int,a:ARRAY>}\nprint($a)"),
        (DO, 2, "local $a = $ARRAY, $n = $a.length()\nfor :$l $i in 1..$n - 1 {$sweep<n:int,i:int,a:ARRAY>}"),
        (DO, 2, "local $a = $ARRAY\nfor :$l $i in ($int % 3)..($int & 7) {$sweep<i:int,a:ARRAY>}"),
        (
            DO,
            3,
            "local $a = $ARRAY, $i = $int % 2
            loop ($i < $a.length()) {$stride<i:int,a:ARRAY>$i += 1 + ($int & 1)
            }",
        ),
        (
            DO,
            2,
            "local $a = $ARRAY, $n = $a.length(), $i = 0
            loop ($i <= $n) {
            print($a[$i])$stride<n:int,i:int,a:ARRAY>if $bool { $a = $ARRAY }
            $i += 1
            }",
        ),
        (DO, 2, "local $a = $ARRAY, $i = $a.length()\nloop :$l ($i > 0) {\n$i -= 1$sweep<i:int,a:ARRAY>}"),
        (
            DO,
            3,
            "local $a = $ARRAY, $i = 0, $j = $a.length() - 1
            loop ($i < $j) {
            local $t = $a[$i]  $a[$i] = $a[$j]  $a[$j] = $t
            if $bool { $i += 1 } else { $j -= 1 }
            }
            print($a)",
        ),
        (
            DO,
            2,
            "local $a = $ARRAY, $i = 0, $j = $a.length() - ($int & 1)
            loop ($i <= $j) {
            local $m = ($i + $j) / 2
            print([$a[$i], $a[$m], $a[$j]])$stride<i:int,j:int,m:int,a:ARRAY>if $bool { $i = $m + 1 } else { $j = $m - 1 }
            }",
        ),
        (
            DO,
            2,
            "local $a = $ARRAY
            for $i in 1..$a.length() {
            local $v = $a[$i], $j = $i - 1
            loop ($j >= 0 && $a[$j] > $v) { $a[$j + 1] = $a[$j]  $j -= 1 }
            $a[$j + 1] = $v
            }
            print($a)",
        ),
        (
            DO,
            3,
            "local $a = $ARRAY, $b = $ARRAY, $n = $a.length(), $s = 0
            try {
            for $i in 0..$n { $s += $a[$n - 1 - $i] * $b[$i + $int % 2]  $b[$i] = $a[$i] }
            } catch ($e) { report($e) }
            print([$s, $b])",
        ),
    ],
};

/// A read and then a write of one key, with or without a change to the map between them.
pub const COUNTING: Topic = Topic {
    types: &[Type::Counts, Type::Counts, Type::Key],
    rules: &[
        (COUNTS, 1, "($bool ? $counts : $counts)"),
        (KEY, 2, "($int % 12)"),
        (KEY, 2, "(\"a key too long to be inline \" + ($int & 3))"),
        (KEY, 1, "($bool ? $key : $key)"),
        (INT, 3, "($&counts[$key] ?? 0)"),
        (INT, 2, "($&counts.delete($key) ? 1 : 0)"),
        (INT, 2, "crowd($&counts)"),
        (DO, 4, "$&counts[$&key] = ($&counts[$&key] ?? 0) + $int"),
        (DO, 2, "$&counts.set($key, ($&counts.get($key) ?? 0) + 1)"),
        (DO, 3, "if $&counts.has($&key) { $&counts.set($&key, $&counts.get($&key) + 1) } else { $&counts.set($&key, $int) }"),
        (DO, 2, "$?risky $&counts[$key] += $int"),
        (DO, 1, "$&counts.delete($key)"),
        (DO, 1, "if $bool { $&counts.clear() }"),
        (DO, 1, "for $k in $&counts { $&counts[$k] = $&counts[$k] + 1 }"),
        (
            DO,
            4,
            "local $m = $counts, $k = $key, $n = $m.get($k)$about<k:key,m:counts>if $n == null { $m.set($k, 1) } else { $m.set($k, $n + 1) }
            print($m.entries())",
        ),
        (
            DO,
            4,
            "local $m = $counts
            for :$l $k in [$key, $key, 1, \"1\"] {$sweep<k:key,m:counts>}
            print($m.entries())",
        ),
    ],
};
