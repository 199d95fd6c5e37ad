//! Hushmath's job files, their planner and their evaluation in the clear.
