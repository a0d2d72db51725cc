//! Gives the tables of one function one signature, since they share one launcher.
//!
//! An argument whose type differs gets a type variable. One that some tables make a constant stays
//! an argument, which those variants ignore.

use std::collections::{BTreeMap, BTreeSet};

use ascend_aot_bundle::{Constant, Scalar};

use super::entry::{Entry, FLAG};

/// A line of the manifest, and what is wrong there.
type Problem = (u32, String);

/// A type for each of the function's variants that has one.
type Column = Vec<Option<Scalar>>;

pub(super) fn signatures(entries: &mut [Entry]) -> Result<(), Problem> {
    let mut functions = BTreeMap::<_, Vec<_>>::new();
    for entry in entries {
        functions
            .entry(entry.function.clone())
            .or_default()
            .push(entry);
    }
    (functions.values_mut())
        .filter(|tables| {
            tables
                .iter()
                .any(|table| table.signature != tables[0].signature)
        })
        .try_for_each(|tables| unify(tables))
}

fn unify(tables: &mut [&mut Entry]) -> Result<(), Problem> {
    let mut variables = Variables::declared_in(tables);
    let arguments: BTreeSet<_> = tables
        .iter()
        .flat_map(|table| table.signature.keys().cloned())
        .collect();
    let mut signature = BTreeMap::new();
    for argument in arguments {
        let spelling = common_spelling(&argument, tables, &mut variables)?;
        mark_if_sometimes_fixed(&argument, tables)?;
        signature.insert(argument, spelling);
    }
    for (name, column) in &variables.columns {
        let usual = column.iter().flatten().next().copied();
        let choices = tables.iter_mut().flat_map(|table| &mut table.choices);
        for (choice, scalar) in choices.zip(column) {
            choice
                .types
                .extend(scalar.or(usual).map(|scalar| (name.clone(), scalar)));
        }
    }
    for table in tables {
        table.signature.clone_from(&signature);
    }
    Ok(())
}

fn common_spelling(
    argument: &str,
    tables: &[&mut Entry],
    variables: &mut Variables,
) -> Result<String, Problem> {
    let spellings: Vec<_> = (tables.iter())
        .filter_map(|table| Some((table.signature.get(argument)?, table.line("signature"))))
        .collect();
    let (first, first_line) = spellings[0];
    let kind = |spelling: &str| (spelling.starts_with('*'), spelling == FLAG);
    if let Some((other, line)) = spellings
        .iter()
        .find(|(other, _)| kind(other) != kind(first))
    {
        let problem = format!(
            "`{argument}` is {other} here and {first} on line {first_line}; one name makes one \
             launcher, so it must be a pointer, a number or a Boolean in every variant"
        );
        return Err((*line, problem));
    }
    let column: Column = (tables.iter())
        .flat_map(|table| {
            table
                .choices
                .iter()
                .map(|choice| choice.type_of(table.signature.get(argument)?))
        })
        .collect();
    let mut declared = spellings
        .iter()
        .map(|(spelling, _)| spelling.trim_start_matches('*'));
    let name = match declared.find(|name| variables.admit(name, &column)) {
        Some(name) => name.to_owned(),
        None => variables.name_for(&column),
    };
    Ok(if first.starts_with('*') {
        format!("*{name}")
    } else {
        name
    })
}

fn mark_if_sometimes_fixed(argument: &str, tables: &mut [&mut Entry]) -> Result<(), Problem> {
    if tables
        .iter()
        .all(|table| table.signature.contains_key(argument))
    {
        return Ok(());
    }
    for table in tables {
        let (is_argument, line) = (
            table.signature.contains_key(argument),
            table.line("signature"),
        );
        for choice in &mut table.choices {
            if is_argument {
                let any = Constant::Text(Constant::ANY.to_owned());
                choice.constants.insert(argument.to_owned(), any);
            } else if !choice.constants.contains_key(argument) {
                let problem = format!(
                    "another signature of `{}` has `{argument}`; add it here, or fix its value, \
                     as in `constants = [{{ {argument} = \"None\" }}]`",
                    table.function
                );
                return Err((line, problem));
            }
        }
    }
    Ok(())
}

struct Variables {
    columns: BTreeMap<String, Column>,
    /// Those that no table declares.
    made: Vec<String>,
    /// What a new variable cannot be called.
    taken: BTreeSet<String>,
}

impl Variables {
    fn declared_in(tables: &[&mut Entry]) -> Self {
        let choices = || tables.iter().flat_map(|table| &table.choices);
        let names: BTreeSet<_> = choices()
            .flat_map(|choice| choice.types.keys().cloned())
            .collect();
        let column = |name: &String| {
            choices()
                .map(|choice| choice.types.get(name).copied())
                .collect()
        };
        let constants = choices().flat_map(|choice| &choice.constants);
        Self {
            columns: names
                .iter()
                .map(|name| (name.clone(), column(name)))
                .collect(),
            made: Vec::new(),
            taken: constants
                .flat_map(|(name, value)| [name.clone(), value.to_string()])
                .chain(
                    tables
                        .iter()
                        .flat_map(|table| table.signature.keys().cloned()),
                )
                .chain(names)
                .collect(),
        }
    }

    /// Extends the variable `name` to `column`, unless the two disagree.
    fn admit(&mut self, name: &str, column: &Column) -> bool {
        let agrees = |ours: &&mut Column| {
            (ours.iter().zip(column)).all(|(a, b)| a.is_none() || b.is_none() || a == b)
        };
        let Some(ours) = self.columns.get_mut(name).filter(agrees) else {
            return false;
        };
        ours.iter_mut().zip(column).for_each(|(a, b)| *a = a.or(*b));
        true
    }

    /// The one type of `column`, or else a variable: `T`, then `T2` and so on.
    fn name_for(&mut self, column: &Column) -> String {
        let types: BTreeSet<_> = column.iter().flatten().collect();
        if let (1, Some(only)) = (types.len(), types.first()) {
            return only.to_string();
        }
        if let Some(name) = self
            .made
            .clone()
            .into_iter()
            .find(|name| self.admit(name, column))
        {
            return name;
        }
        let (mut name, mut number) = ("T".to_owned(), 1);
        while !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("T{number}");
        }
        self.columns.insert(name.clone(), column.clone());
        self.made.push(name.clone());
        name
    }
}
