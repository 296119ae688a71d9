levee_folder(base m)
