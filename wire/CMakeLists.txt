levee_folder(wire base m)
