from django.db import models


class Author(models.Model):
    name = models.CharField(max_length=40, unique=True)

    class Meta:
        db_table = "author"


class Book(models.Model):
    author = models.ForeignKey(Author, models.CASCADE)
    title = models.CharField(max_length=200)
    price = models.DecimalField(max_digits=10, decimal_places=2)
    pages = models.IntegerField(default=0)

    class Meta:
        db_table = "book"
        indexes = [models.Index(fields=["title"], name="book_title")]
