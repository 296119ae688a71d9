class AlterLibrary < ActiveRecord::Migration[6.1]
  def up
    add_column :book, :pages, :integer, null: false, default: 0
    change_column :book, :title, :string, limit: 200
    rename_column :book, :cost, :price
    remove_column :book, :draft
    add_index :book, :title, name: "book_title"
    rename_table :note, :old_note
    drop_table :old_note
  end
end
