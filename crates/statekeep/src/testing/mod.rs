//! The simulated disk, and the simulation and the fuzz targets that run on it.

pub(crate) mod disk;
pub mod fuzzing;
mod simulation;
