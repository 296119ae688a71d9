# Describes the library as JSON. With the argument "write" it migrates and fills it first.
require "active_record"
require "json"

ActiveRecord::Base.pluralize_table_names = false
ActiveRecord::Base.establish_connection(ENV.fetch("DATABASE_URL"))

class Author < ActiveRecord::Base
  has_many :books, dependent: :destroy
end

class Book < ActiveRecord::Base
  belongs_to :author
end

if ARGV[0] == "write"
  ActiveRecord::Migration.verbose = false
  ActiveRecord::MigrationContext.new("#{__dir__}/migrate", ActiveRecord::SchemaMigration).migrate
  Author.transaction do
    Author.create!(name: "Zoë O'Neil").books.create!(title: "Dikes 😀", price: "12.25")
    Author.create!(name: "Bo").books.create!(title: "Tides", price: "0.10")
    Author.create!(name: "Gone").books.create!(title: "Lost", price: 1)
    Book.lock.find_by!(title: "Dikes 😀").update!(pages: 320)
  end
  Author.find_by!(name: "Gone").destroy!
end

catalog = ActiveRecord::Base.connection
books = Book.includes(:author).order(:title)
puts JSON.generate(
  tables: catalog.tables,
  columns: Book.column_names,
  references: catalog.foreign_keys(:book).map { |key| [key.column, key.to_table] },
  indexes: catalog.indexes(:book).map(&:name),
  books: books.map { |book| [book.author.name, book.title, "%.2f" % book.price, book.pages] },
  schema: ActiveRecord::SchemaDumper.dump(catalog, StringIO.new).string
)
