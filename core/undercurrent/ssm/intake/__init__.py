"""From a table, as a clinic keeps it, to a cohort."""
