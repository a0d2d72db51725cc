//! Writes programs in the compiler's generic form.

use std::collections::BTreeMap;
use std::fmt::Write;

#[derive(Clone)]
pub struct Value {
    name: String,
    ty: String,
}

/// One kernel function. Its operations claim to come from `kernel.py`, at `line`.
#[derive(Default)]
pub struct Function {
    parameters: Vec<Value>,
    body: String,
    declarations: BTreeMap<String, String>,
    values: usize,
    pub line: u32,
}

pub fn memref(element: &str, rank: usize, space: &str) -> String {
    format!(
        "memref<{}{element}, #hivm.address_space<{space}>>",
        "?x".repeat(rank)
    )
}

fn join(values: &[&Value], part: impl Fn(&Value) -> String) -> String {
    values
        .iter()
        .map(|value| part(value))
        .collect::<Vec<_>>()
        .join(", ")
}

fn array(values: impl Iterator<Item = i64>) -> String {
    format!(
        "array<i64: {}>",
        values
            .map(|value| value.to_string())
            .collect::<Vec<_>>()
            .join(", ")
    )
}

impl Function {
    fn fresh(&mut self, ty: &str) -> Value {
        self.values += 1;
        Value {
            name: format!("%{}", self.values),
            ty: ty.into(),
        }
    }

    pub fn parameter(&mut self, ty: &str) -> Value {
        let value = self.fresh(ty);
        self.parameters.push(value.clone());
        value
    }

    pub fn pointer(&mut self, element: &str) -> Value {
        self.parameter(&memref(element, 1, "gm"))
    }

    /// `extras` are the operation's properties and regions.
    pub fn operation(
        &mut self,
        name: &str,
        operands: &[&Value],
        extras: &str,
        types: &[&str],
    ) -> Vec<Value> {
        let result = self.fresh("").name;
        if !types.is_empty() {
            write!(self.body, "{result}:{} = ", types.len()).unwrap();
        }
        let names = join(operands, |value| value.name.clone());
        let signature = format!(
            "({}) -> ({})",
            join(operands, |value| value.ty.clone()),
            types.join(", ")
        );
        let location = format!("loc(\"kernel.py\":{}:0)", self.line);
        writeln!(
            self.body,
            "\"{name}\"({names}) {extras} : {signature} {location}"
        )
        .unwrap();
        let value = |(index, ty): (usize, &&str)| Value {
            name: format!("{result}#{index}"),
            ty: ty.to_string(),
        };
        types.iter().enumerate().map(value).collect()
    }

    pub fn value(&mut self, name: &str, operands: &[&Value], properties: &str, ty: &str) -> Value {
        self.operation(name, operands, &format!("<{{{properties}}}>"), &[ty])
            .remove(0)
    }

    pub fn statement(&mut self, name: &str, operands: &[&Value], properties: &str) {
        self.operation(name, operands, &format!("<{{{properties}}}>"), &[]);
    }

    pub fn constant(&mut self, value: impl std::fmt::Display, ty: &str) -> Value {
        self.value(
            "arith.constant",
            &[],
            &format!("value = {value} : {ty}"),
            ty,
        )
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.constant(value, "i64")
    }

    pub fn binary(&mut self, name: &str, a: &Value, b: &Value) -> Value {
        self.value(name, &[a, b], "", &a.ty.clone())
    }

    pub fn block_index(&mut self) -> Value {
        self.value("hivm.hir.get_block_idx", &[], "", "i64")
    }

    /// A view of `base` with these sizes and strides.
    pub fn view(&mut self, base: &Value, offset: i64, axes: &[(i64, i64)]) -> Value {
        let properties = format!(
            "static_offsets = {}, static_sizes = {}, static_strides = {}",
            array([offset].into_iter()),
            array(axes.iter().map(|axis| axis.0)),
            array(axes.iter().map(|axis| axis.1)),
        );
        let tail = base
            .ty
            .trim_start_matches("memref<")
            .trim_start_matches("?x");
        let ty = format!("memref<{}{tail}", "?x".repeat(axes.len()));
        self.value("memref.reinterpret_cast", &[base], &properties, &ty)
    }

    /// A view of on-chip memory, from a byte address.
    pub fn buffer(
        &mut self,
        space: &str,
        element: &str,
        address: i64,
        axes: &[(i64, i64)],
    ) -> Value {
        let address = self.int(address);
        let base = self.value(
            "hivm.hir.pointer_cast",
            &[&address],
            "",
            &memref(element, 0, space),
        );
        self.view(&base, 0, axes)
    }

    pub fn load(&mut self, view: &Value, index: &Value, ty: &str) -> Value {
        self.value("memref.load", &[view, index], "", ty)
    }

    pub fn store(&mut self, value: &Value, view: &Value, index: &Value) {
        self.statement("memref.store", &[value, view, index], "");
    }

    /// Calls a library function with `operands` and then integer constants.
    pub fn call(&mut self, symbol: &str, operands: &[&Value], constants: &[i64]) {
        let constants: Vec<_> = constants.iter().map(|&value| self.int(value)).collect();
        let operands: Vec<_> = operands.iter().copied().chain(&constants).collect();
        self.declarations
            .insert(symbol.into(), join(&operands, |value| value.ty.clone()));
        self.statement("func.call", &operands, &format!("callee = @{symbol}"));
    }

    pub fn flag(&mut self, action: &str, from: &str, to: &str, id: u8) {
        let pipes =
            format!("set_pipe = #hivm.pipe<PIPE_{from}>, wait_pipe = #hivm.pipe<PIPE_{to}>");
        let properties = format!("{pipes}, static_event_id = #hivm.event<EVENT_ID{id}>");
        self.statement(&format!("hivm.hir.{action}_flag"), &[], &properties);
    }

    pub fn core_flag(&mut self, action: &str, id: u8) {
        let pipes = "pipe = #hivm.pipe<PIPE_S>, tpipe = #hivm.pipe<PIPE_S>";
        let properties = format!("{pipes}, static_flag_id = {id} : i64");
        self.statement(&format!("hivm.hir.sync_block_{action}"), &[], &properties);
    }

    /// The text of a region, which ends with `terminator` on what `body` returns.
    pub fn region(
        &mut self,
        types: &[&str],
        terminator: &str,
        body: impl FnOnce(&mut Self, &[Value]) -> Vec<Value>,
    ) -> String {
        let outer = std::mem::take(&mut self.body);
        let arguments: Vec<_> = types.iter().map(|ty| self.fresh(ty)).collect();
        let results = body(self, &arguments);
        self.statement(terminator, &results.iter().collect::<Vec<_>>(), "");
        block(&arguments, &std::mem::replace(&mut self.body, outer))
    }

    /// A loop over `0..end`. `body` gets the counter and the carried values.
    pub fn repeat(
        &mut self,
        end: i64,
        carried: &[&Value],
        body: impl FnOnce(&mut Self, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let bounds = [0, end, 1].map(|value| self.int(value));
        let types: Vec<_> = ["i64"]
            .into_iter()
            .chain(carried.iter().map(|value| &*value.ty))
            .collect();
        let region = self.region(&types, "scf.yield", body);
        let operands: Vec<_> = bounds.iter().chain(carried.iter().copied()).collect();
        self.operation("scf.for", &operands, &format!("({region})"), &types[1..])
    }

    fn text(mut self, name: &str, attributes: &str) -> String {
        self.statement("func.return", &[], "");
        let mut text = String::new();
        for (symbol, types) in &self.declarations {
            let properties = format!("function_type = ({types}) -> (), sym_name = \"{symbol}\"");
            writeln!(text, "\"func.func\"() <{{{properties}}}> ({{}}) : () -> ()").unwrap();
        }
        let body = block(&self.parameters, &self.body);
        text + &format!(
            "\"func.func\"() <{{sym_name = \"{name}\"}}> ({body}) {{hacc.entry, {attributes}}} : () -> ()\n"
        )
    }

    pub fn on_vector_core(self) -> String {
        module(&self.text("kernel", &core_type("AIV")))
    }

    pub fn on_cube_core(self) -> String {
        module(&self.text("kernel", &core_type("AIC")))
    }
}

pub fn mixed(cube: Function, vector: Function) -> String {
    let attributes = |core| format!("hivm.part_of_mix, {}", core_type(core));
    let cube = cube.text("kernel_mix_aic", &attributes("AIC"));
    module(&(cube + &vector.text("kernel_mix_aiv", &attributes("AIV"))))
}

/// A program with one more operation at its top level.
pub fn with_global(program: &str, operation: &str) -> String {
    program.replacen("({\n", &format!("({{\n{operation}\n"), 1)
}

fn core_type(core: &str) -> String {
    format!("hivm.func_core_type = #hivm.func_core_type<{core}>")
}

fn block(arguments: &[Value], body: &str) -> String {
    let arguments = join(&arguments.iter().collect::<Vec<_>>(), |value| {
        format!("{}: {}", value.name, value.ty)
    });
    format!("{{\n^bb0({arguments}):\n{body}}}")
}

fn module(functions: &str) -> String {
    let names = "ascend_aot.argument_names = [\"X\", \"Y\"]";
    format!("\"builtin.module\"() ({{\n{functions}}}) {{{names}}} : () -> ()\n")
}
