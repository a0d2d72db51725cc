//! A subcommand for each op, with a flag for each of its parameters.

use std::path::{Path, PathBuf};

use ascend_aot::testing::{Kind, Op, Parameter};
use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, Subcommand, value_parser};

use crate::families::ops;

/// The op that the command line names, and what it gives for it.
pub struct Arguments {
    pub op: &'static Op,
    matches: ArgMatches,
}

impl Arguments {
    pub fn path(&self, flag: &str) -> Option<&Path> {
        self.matches.get_one::<PathBuf>(flag).map(PathBuf::as_path)
    }

    /// An option's text, which is empty for a switch that is on.
    pub fn option(&self, parameter: &Parameter) -> Option<&str> {
        match parameter.kind {
            _ if parameter.element().is_some() => None,
            Kind::Switch => self.matches.get_flag(parameter.name).then_some(""),
            _ => self
                .matches
                .get_one::<String>(parameter.name)
                .map(String::as_str),
        }
    }
}

/// The flag that names the file to which a tensor is written.
pub fn output_flag(parameter: &Parameter) -> Option<String> {
    match parameter.kind {
        Kind::Output(_) => Some(parameter.name.to_owned()),
        Kind::Updated(_) => Some(format!("{}-out", parameter.name)),
        _ => None,
    }
}

fn flags(parameter: &'static Parameter) -> Vec<Arg> {
    let flag = |name: String| {
        Arg::new(name.clone())
            .long(name)
            .help(parameter.help)
            .required(parameter.is_required)
    };
    let file = |name| {
        flag(name)
            .value_name("F")
            .value_parser(value_parser!(PathBuf))
    };
    let name = parameter.name.to_owned();
    let option = match parameter.kind {
        Kind::Flag => return Vec::new(),
        Kind::Input(_) => return vec![file(name)],
        Kind::Output(_) => return vec![file(name).help(format!("Written: {}", parameter.help))],
        Kind::Updated(_) => {
            let after = file(format!("{name}-out")).required(false);
            let help = format!("Written: --{name} as the op leaves it");
            return vec![file(name), after.requires(parameter.name).help(help)];
        }
        Kind::Switch => return vec![flag(name).action(ArgAction::SetTrue)],
        Kind::Word(words) => flag(name)
            .value_name("WORD")
            .value_parser(PossibleValuesParser::new(words)),
        Kind::Integer | Kind::Number(_) => flag(name)
            .value_name("N")
            .allow_hyphen_values(true)
            .value_parser(|text: &str| parameter.check(text).map(|()| text.to_owned())),
    };
    vec![option.default_value(parameter.default)]
}

fn subcommand(op: &'static Op) -> Command {
    let examples = op
        .examples
        .iter()
        .map(|example| format!("\n  ascend-aot run {} {example}", op.name));
    Command::new(op.name)
        .about(op.about.lines().next())
        .long_about(op.about)
        .after_help(examples.fold("Examples:".to_owned(), |all, line| all + &line))
        .args(op.parameters.iter().flat_map(flags))
}

impl Subcommand for Arguments {
    fn augment_subcommands(command: Command) -> Command {
        command.subcommands(ops().map(subcommand))
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        ops().any(|op| op.name == name)
    }
}

impl FromArgMatches for Arguments {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let chosen = ops().find_map(|op| {
            let matches = matches.subcommand_matches(op.name)?.clone();
            Some(Self { op, matches })
        });
        chosen.ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
