//! The simulated disk, and the simulation and the fuzz targets that run on it.

pub(crate) mod disk;
#[cfg(feature = "simulation")]
pub mod exported;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
#[cfg(any(test, fuzzing))]
mod simulation;
