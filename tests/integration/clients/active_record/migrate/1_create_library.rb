class CreateLibrary < ActiveRecord::Migration[6.1]
  def change
    create_table(:author) { |t| t.string :name, limit: 40, null: false, index: { unique: true } }
    create_table :book, id: :serial do |t|
      t.references :author, type: :integer, null: false, foreign_key: true
      t.string :title, limit: 20, null: false, comment: "As printed"
      t.decimal :cost, precision: 10, scale: 2, null: false
      t.text :draft
    end
    create_table :note
  end
end
