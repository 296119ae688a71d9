levee_folder(base)
