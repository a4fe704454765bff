"""The two filtering paths of the 2022 paper (section 3.2), and the removal of interference before them."""
