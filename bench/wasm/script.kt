// An interpreter: parses a scripting language into sealed classes, and runs it on boxed values.

sealed interface Expr
data class Literal(val value: Any?) : Expr
data class Name(val name: String) : Expr
data class Assign(val name: String, val value: Expr, val declares: Boolean) : Expr
data class Binary(val operator: Operator, val left: Expr, val right: Expr) : Expr
data class Call(val callee: Expr, val arguments: List<Expr>) : Expr
data class Lambda(val parameters: List<String>, val body: Expr) : Expr
data class Block(val steps: List<Expr>) : Expr
data class If(val test: Expr, val yes: Expr, val no: Expr) : Expr
data class While(val test: Expr, val body: Expr) : Expr
data class Try(val body: Expr, val handler: Expr) : Expr

enum class Operator(val sign: String, val binding: Int, val compute: (Any?, Any?) -> Any) {
    SAME("==", 1, { a, b -> a == b }),
    LESS("<", 1, { a, b -> (a as Long) < b as Long }),
    PLUS("+", 2, { a, b -> if (a is Long && b is Long) a + b else "$a$b" }),
    MINUS("-", 2, { a, b -> a as Long - b as Long }),
    TIMES("*", 3, { a, b -> a as Long * b as Long }),
    MODULO("%", 3, { a, b -> a as Long % b as Long }),
}

class Parser(source: String) {
    private val tokens =
        ArrayDeque(Regex("""\w+|'[^']*'|==|\S""").findAll(source).map { it.value }.toList())

    private fun accept(token: String) =
        (tokens.firstOrNull() == token).also { if (it) tokens.removeFirst() }

    private fun expect(token: String) = check(accept(token)) { "expected $token" }

    private fun <T> until(close: String, item: () -> T) = buildList {
        while (!accept(close)) add(item().also { accept(",") || accept(";") })
    }

    private fun atom(): Expr = when (val token = tokens.removeFirst()) {
        "(" -> expression().also { expect(")") }
        "{" -> Block(until("}") { expression() })
        "|" -> Lambda(until("|") { tokens.removeFirst() }, expression())
        "if" -> If(expression(), expression(), if (accept("else")) expression() else Literal(null))
        "while" -> While(expression(), expression())
        "try" -> Try(expression().also { expect("catch") }, expression())
        "let" -> Assign(tokens.removeFirst().also { expect("=") }, expression(), true)
        else -> when {
            token[0].isDigit() -> Literal(token.toLong())
            token[0] == '\'' -> Literal(token.trim('\''))
            accept("=") -> Assign(token, expression(), false)
            else -> Name(token)
        }
    }

    fun expression(binding: Int = 0): Expr {
        var left = atom()
        while (accept("(")) left = Call(left, until(")") { expression() })
        while (true) {
            val operator = Operator.entries.find { it.binding > binding && accept(it.sign) }
            left = Binary(operator ?: return left, left, expression(operator.binding))
        }
    }
}

class Thrown(val value: Any?) : Exception()

fun interface Callable {
    fun call(arguments: List<Any?>): Any?
}

class Scope(private val outer: Scope?, val values: MutableMap<String, Any?> = HashMap()) {
    private fun owner(name: String): Scope =
        if (name in values) this else outer?.owner(name) ?: error("$name is not defined")

    fun eval(expr: Expr): Any? = when (expr) {
        is Literal -> expr.value
        is Name -> owner(expr.name).values[expr.name]
        is Assign -> eval(expr.value).also {
            (if (expr.declares) this else owner(expr.name)).values[expr.name] = it
        }
        is Binary -> expr.operator.compute(eval(expr.left), eval(expr.right))
        is Call -> (eval(expr.callee) as Callable).call(expr.arguments.map(::eval))
        is Lambda -> Callable { arguments ->
            Scope(this, expr.parameters.zip(arguments).toMap(HashMap())).eval(expr.body)
        }
        is Block -> expr.steps.fold<Expr, Any?>(null) { _, step -> eval(step) }
        is If -> eval(if (eval(expr.test) == true) expr.yes else expr.no)
        is While -> {
            while (eval(expr.test) == true) eval(expr.body)
            null
        }
        is Try -> try {
            eval(expr.body)
        } catch (thrown: Thrown) {
            (eval(expr.handler) as Callable).call(listOf(thrown.value))
        }
    }
}

val source = """{
    let each = |from, to, act| while from < to { act(from); from = from + 1 };
    let digest = | | { let sum = 0; |x| sum = (sum * 31 + x) % 1000003 };
    let choose = |n, k| if k * (n - k) == 0 { 1 } else choose(n - 1, k - 1) + choose(n - 1, k);
    print('choose ' + choose(20, 10));

    let node = |left, key, right| |visit| visit(left, key, right);
    let insert = |tree, x| if tree == 0 { node(0, x, 0) } else tree(|left, key, right|
        if x < key { node(insert(left, x), key, right) } else node(left, key, insert(right, x)));
    let walk = |tree, act| if tree == 0 { 0 } else tree(|left, key, right|
        { walk(left, act); act(key); walk(right, act) });
    let tree = 0;
    each(1, 8000, |i| tree = insert(tree, i * i * 7919 % 100003));
    let keys = digest();
    walk(tree, keys);
    print('tree ' + keys(0));

    let factors = digest();
    each(2, 6000, |n| factors(try {
        each(2, 55, |d| if n % d == 0 { throw(d) });
        length('prime ' + n)
    } catch |d| d));
    print('factors ' + factors(0))
}"""

fun main() {
    val globals = Scope(null)
    globals.values["print"] = Callable { println(it.single()) }
    globals.values["throw"] = Callable { throw Thrown(it.single()) }
    globals.values["length"] = Callable { (it.single() as String).length.toLong() }
    globals.eval(Parser(source).expression())
}
