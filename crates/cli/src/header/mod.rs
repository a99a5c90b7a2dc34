//! `compile --emit header`: a C header through which to call a kernel's object.

mod names;
mod push;

use lanelift::{ArrayLength, Binding, Buffer, Kernel, ScalarType};

use crate::data::layout::Layout;
use names::Scope;

/// The names that the calls use for themselves.
const OWN_NAMES: &str = "push scratch cancel groups_x groups_y groups_z first end groups buffers dispatch aligned";

/// A half is given as its bits, since C has no type for it everywhere.
fn scalar_name(ty: ScalarType) -> String {
    match ty {
        ScalarType::Float(32) => "float".into(),
        ScalarType::Float(64) => "double".into(),
        ScalarType::Int(bits) => format!("int{bits}_t"),
        other => format!("uint{}_t", other.bits()),
    }
}

/// A buffer or an array of buffers that the shader declares.
struct Parameter<'a> {
    name: String,
    elements: &'a [Binding],
    is_used: bool,
}

impl Parameter<'_> {
    /// `buffer Bias { int bias[]; };` is known by its member, and `buffer Bias { int data[]; } bias;` by its variable.
    fn source_name(binding: &Binding) -> &str {
        let Some(view) = binding.views.first() else { return "" };
        match &view.fields[..] {
            [only] if !only.name.is_empty() && !view.name.starts_with(char::is_lowercase) => &only.name,
            _ => &view.name,
        }
    }

    fn is_array(&self) -> bool {
        self.elements.len() > 1 || self.elements[0].is_runtime_array
    }

    fn definition(&self, symbol: &str) -> String {
        let Binding { set, binding, views, .. } = &self.elements[0];
        let element = views.iter().map(|view| view.element).reduce(|a, b| if a == b { a } else { None }).flatten();
        let qualifier = if self.elements.iter().any(|element| element.is_written) { "" } else { "const " };
        format!(
            "/* Set {set}, binding {binding}{}. */\n\
             typedef struct {{ {qualifier}{} *data; size_t bytes; }} {symbol}_{}_buffer;\n",
            if self.is_used { "" } else { ", which the kernel does not use" },
            element.map_or("void".into(), scalar_name),
            self.name
        )
    }

    fn declaration(&self, symbol: &str) -> String {
        match (&self.name, self.is_array()) {
            (name, true) => format!("const {symbol}_{name}_buffer {name}[{}]", self.elements.len()),
            (name, false) => format!("{symbol}_{name}_buffer {name}"),
        }
    }

    /// An expression for each of its entries in the kernel's table.
    fn entries(&self) -> impl Iterator<Item = String> {
        let count = if self.is_used { self.elements.len() } else { 0 };
        (0..count).map(|index| if self.is_array() { format!("{}[{index}]", self.name) } else { self.name.clone() })
    }
}

/// The header of `kernel`, which was compiled from `shader` with `lengths`, or why it can have none.
pub fn write(kernel: &Kernel, shader: lanelift_spirv::Shader<'_>, lengths: &[ArrayLength]) -> Result<String, String> {
    let (interface, symbol) = (kernel.interface(), &kernel.symbol().name);
    let mut scope = Scope::default();
    OWN_NAMES.split(' ').for_each(|name| _ = scope.claim(name, ""));
    if !names::is_identifier(symbol) || OWN_NAMES.split(' ').any(|name| name == symbol) {
        return Err(format!("a header cannot declare {symbol:?}\n  help: give `--symbol` another C identifier"));
    }
    scope.claim(symbol, "kernel");
    if !interface.images.is_empty() || interface.addresses.is_some() {
        return Err("a header cannot bind images or addresses\n  help: use `--emit saved`, and the C library".into());
    }
    let push = shader.push_layout().zip(interface.push.as_ref());
    let push = push.map(|(layout, block)| push::members(&Layout::of_block(layout)?, &block.name)).transpose();
    let push = push.map_err(|fault| format!("the push constants are a block that {fault}"))?;

    let unused = shader.into_unused_bindings(lengths);
    let slot = |binding: &Binding| (binding.set, binding.binding);
    let mut parameters = Vec::new();
    for (bindings, is_used) in [(&interface.bindings, true), (&unused, false)] {
        let arrays = bindings.chunk_by(|a, b| slot(a) == slot(b));
        parameters.extend(arrays.map(|elements| Parameter { name: String::new(), elements, is_used }));
    }
    parameters.sort_by_key(|parameter| slot(&parameter.elements[0]));
    for parameter in &mut parameters {
        let first = &parameter.elements[0];
        parameter.name = scope.claim(Parameter::source_name(first), &format!("set{}_{}", first.set, first.binding));
    }

    let mut types: String = parameters.iter().map(|parameter| parameter.definition(symbol)).collect();
    if let Some(members) = &push {
        types += &format!("\ntypedef struct {{\n{members}}} {symbol}_push_constants;\n");
    }
    let (prefix, target) = (symbol.to_ascii_uppercase(), kernel.module().target());
    let [x, y, z] = interface.workgroup_size;
    let lanelift::Symbol { scratch_bytes, stack_bytes, subgroup_size, .. } = kernel.symbol();
    Ok(format!(
        r#"/* Calls the kernel `{symbol}`, compiled for {target}. Lanelift wrote this file.
 * It suits only the object that was compiled from the same shader with the same options. */
#ifndef LANELIFT_KERNEL_{symbol}_H
#define LANELIFT_KERNEL_{symbol}_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define {prefix}_WORKGROUP_SIZE_X {x}
#define {prefix}_WORKGROUP_SIZE_Y {y}
#define {prefix}_WORKGROUP_SIZE_Z {z}
#define {prefix}_SUBGROUP_SIZE {subgroup_size}
/* Each thread supplies its own scratch memory, which may be null if it has no bytes. */
#define {prefix}_SCRATCH_BYTES {scratch_bytes}
#define {prefix}_SCRATCH_ALIGNMENT 128
/* The most stack that the kernel takes, without the calls below. */
#define {prefix}_STACK_BYTES {stack_bytes}

{types}
struct lanelift_dispatch;
#ifdef __cplusplus
extern "C"
#endif
void {symbol}(const struct lanelift_dispatch *dispatch, uint32_t first, uint32_t end);

{calls}
#endif
"#,
        subgroup_size = subgroup_size.unwrap_or(0),
        calls = calls(symbol, &parameters, push.is_some(), kernel.is_cancellable()),
    ))
}

/// The functions that build the arguments of the kernel ABI.
fn calls(symbol: &str, parameters: &[Parameter], has_push: bool, is_cancellable: bool) -> String {
    let mut list: Vec<_> = parameters.iter().map(|own| (own.declaration(symbol), own.name.as_str())).collect();
    list.extend(has_push.then(|| (format!("const {symbol}_push_constants *push"), "push")));
    list.push(("void *scratch".into(), "scratch"));
    list.extend(is_cancellable.then(|| ("const uint32_t *cancel".into(), "cancel")));
    list.extend(["groups_x", "groups_y", "groups_z"].map(|name| (format!("uint32_t {name}"), name)));
    let (declarations, names): (Vec<_>, Vec<_>) = list.into_iter().unzip();
    let (declarations, names) = (declarations.join(",\n    "), names.join(", "));

    let entries: Vec<_> = parameters.iter().flat_map(Parameter::entries).collect();
    let mut body = String::new();
    if !entries.is_empty() {
        body += "    const struct { const void *data; size_t bytes; } buffers[] = {\n";
        body.extend(entries.iter().map(|entry| format!("        {{{entry}.data, {entry}.bytes}},\n")));
        body += "    };\n";
    }
    if has_push {
        body += &format!("    const union {{ {symbol}_push_constants push; uint64_t word; }} aligned = {{*push}};\n");
    }
    let or_null = |is_there, expression| if is_there { expression } else { "NULL" };
    body += &format!(
        "    const struct {{ const void *buffers, *push; void *scratch; uint32_t groups[3]; const uint32_t *cancel; }}\n        \
         dispatch = {{{}, {}, scratch, {{groups_x, groups_y, groups_z}}, {}}};\n    \
         const uint64_t groups = (uint64_t)groups_x * groups_y;\n",
        or_null(!entries.is_empty(), "buffers"),
        or_null(has_push, "&aligned"),
        or_null(is_cancellable, "cancel"),
    );
    body.extend(parameters.iter().filter(|own| !own.is_used).map(|own| format!("    (void){};\n", own.name)));
    body.extend(entries.iter().map(|entry| format!("    if ({entry}.bytes > {}u) return false;\n", Buffer::MAX_BYTES)));
    format!(
        "/* Runs the workgroups from `first` to before `end`, numbered with x varying fastest. The float environment must be
 * the default one. It gives false, and runs nothing, if a buffer has more than 2040 MiB, if the dispatch has 2^32
 * workgroups or more, or if the range is not within it. */
static inline bool {symbol}_run_range(
    {declarations},
    uint32_t first,
    uint32_t end)
{{
{body}    if (groups_z != 0 && (groups > UINT32_MAX || groups * groups_z > UINT32_MAX)) return false;
    if (first > end || end > groups * groups_z) return false;
    if (first < end) {symbol}((const struct lanelift_dispatch *)(const void *)&dispatch, first, end);
    return true;
}}

/* The same for every workgroup. */
static inline bool {symbol}_run(
    {declarations})
{{
    return {symbol}_run_range({names}, 0, groups_x * groups_y * groups_z);
}}
"
    )
}
