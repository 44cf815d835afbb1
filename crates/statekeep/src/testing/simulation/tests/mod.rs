mod damage;
mod every_operation;
mod outside_edits;
mod recovery;
mod seeded;
mod sync_counts;
mod sync_sites;
mod threads;
