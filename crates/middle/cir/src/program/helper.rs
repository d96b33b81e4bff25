//! The functions of the library that the compiler itself calls or understands.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helper {
    Add,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Await,
    Send,
    BeginTurn,
    EndTurn,
    WaitForTurn,
    ExitCode,
    Finalise,
    TextOfParts,
    Format,
    Inspect,
    WalkBox,
    BytesLiteral,
    IsType,
    AsType,
    /// `world(run)`
    StartWorld,
}

impl Helper {
    pub(super) fn name(self) -> &'static str {
        match self {
            Helper::Add => "_add",
            Helper::Less => "_less",
            Helper::AtMost => "_at_most",
            Helper::Greater => "_greater",
            Helper::AtLeast => "_at_least",
            Helper::Await => "_await",
            Helper::Send => "_send",
            Helper::BeginTurn => "_begin_turn",
            Helper::EndTurn => "_end_turn",
            Helper::WaitForTurn => "_wait_for_turn",
            Helper::ExitCode => "_exit_code",
            Helper::Finalise => "_finalise",
            Helper::TextOfParts => "_text_of_parts",
            Helper::Format => "_format",
            Helper::Inspect => "inspect",
            Helper::WalkBox => "_walk_box",
            Helper::BytesLiteral => "_bytes_literal",
            Helper::IsType => "isType",
            Helper::AsType => "asType",
            Helper::StartWorld => "world",
        }
    }
}
