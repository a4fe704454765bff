"""The pages: one module a page group. Views are thin, and reach every row through `visible_to`."""
