//! Small programs, written here, run on the machine.

mod builder;
mod cube;
mod debugging;
mod device;
mod hostile;
mod loading;
mod observed;
mod scalars;
mod synchronisation;
mod transfers;
